/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* FLUSH requests, which rdma-core 44 can neither name nor post. */
#ifndef XROCE_SELFTESTS_VERBS_FLUSH_H
#define XROCE_SELFTESTS_VERBS_FLUSH_H

#include "conn.h"

#define FLUSH_GLOBAL	 1
#define FLUSH_PERSISTENT 2
#define FLUSH_RANGE	 0
#define FLUSH_REGION	 1

#define ACCESS_FLUSH(types) ((types) << 8)

struct flush {
	uint8_t types, level;
	size_t offset; /* in the peer's buffer */
	uint32_t len;
};

/* The QP allows both placement types, and the region has these flags besides the usual ones. */
void flush_conn_create(struct conn *c, const struct conn_options *options, int access);
void post_flush(struct conn *c, struct flush flush);

#endif

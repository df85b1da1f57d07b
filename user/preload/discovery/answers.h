/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A growing run of netlink messages. The library links libc alone, so it cannot use libmnl. */
#ifndef XROCE_PRELOAD_DISCOVERY_ANSWERS_H
#define XROCE_PRELOAD_DISCOVERY_ANSWERS_H

#include <linux/netlink.h>

#include "base/util.h"

struct answers {
	char *bytes;
	size_t len, size;
	bool failed;   /* out of memory: the contents are not to be used */
	uint32_t port; /* of the socket that they are for */
};

/* The begin functions return a position, to be passed to the matching end function. */
size_t answer_begin(struct answers *out, const struct nlmsghdr *request, uint16_t type,
		    uint16_t flags);
void answer_end(struct answers *out, size_t start);
size_t nest_begin(struct answers *out, uint16_t type);
void nest_end(struct answers *out, size_t start);

void put_bytes(struct answers *out, const void *data, size_t len);
void put_attribute(struct answers *out, uint16_t type, const void *value, size_t len);
void put_u8(struct answers *out, uint16_t type, uint8_t value);
void put_u32(struct answers *out, uint16_t type, uint32_t value);
void put_u64(struct answers *out, uint16_t type, uint64_t value);
void put_string(struct answers *out, uint16_t type, const char *value);

/* The value of a request's attribute, or NULL if it has none of at least that length. */
const void *request_attribute(const struct nlmsghdr *request, uint16_t type, size_t len);

#endif

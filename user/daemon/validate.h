/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Those of XDP's checks that it has not made, with its counting and reporting of drops. */
#ifndef XROCE_DAEMON_VALIDATE_H
#define XROCE_DAEMON_VALIDATE_H

#include "core/qp_table.h"
#include "daemon/arrival.h"

/* Returns false if the packet is dropped. entry is its QP, if that is this worker's. */
bool validate(struct arrival *in, struct qp_entry *entry);

/* Whether a frame is so long that XDP has left its ICRC unchecked. */
bool validate_is_left_to_daemon(const struct arrival *in);

/* A frame whose lengths are wrong, so that it has no packets. */
void validate_refuse_frame(struct arrival *in, const uint8_t *frame, uint32_t len);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The ICRC covers the IPv4 id, which a UDP socket does not show. Where the guess is wrong
 * it is worked out from the ICRC, and 16 of its bits are left to check the packet.
 */
#ifndef XROCE_WIRE_IPV4_ID_H
#define XROCE_WIRE_IPV4_ID_H

#include "wire/batch.h"

/* What one sender's ids have been. All zero to begin with. */
struct ipv4_ids {
	uint16_t last;
	uint8_t low_run; /* ids in a row that were a packet's place in a batch */
};

enum icrc_check {
	ICRC_BAD,
	ICRC_GOOD,	/* with an id that could be foreseen */
	ICRC_RECOVERED, /* with some other */
};

/* Check the current packet's ICRC, and correct batch->ipv4_id. */
enum icrc_check icrc_check_without_id(struct batch *batch, struct ipv4_ids *ids);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finding RoCE in a record, behind its link header, tags and tunnels. */
#ifndef XROCE_CLI_VERIFY_UNWRAP_H
#define XROCE_CLI_VERIFY_UNWRAP_H

#include "cli/verify/record.h"

enum content {
	CONTENT_ROCE_V2,
	CONTENT_ROCE_V1,
	CONTENT_OTHER,
	CONTENT_TRUNCATED,	/* the record ends before that can be told */
	CONTENT_UNKNOWN_LINK,	/* the link type is not one of ours */
	CONTENT_UNKNOWN_TUNNEL, /* a tunnel carries a protocol that is not */
	CONTENTS,
};

/* A UDP datagram for RoCEv2's port. Its IP and UDP headers were captured. */
struct datagram {
	const uint8_t *ip;
	uint16_t ether_type;
	size_t captured;    /* from the IP header to the end of the record or the tunnel's packet */
	size_t len;	    /* what the IP header claims */
	bool lengths_agree; /* the UDP header claims the same */
	bool fragmented;    /* it, or a tunnel around it */
	bool tunnelled;
};

/* The datagram is valid for CONTENT_ROCE_V2. */
enum content unwrap(const struct record *record, struct datagram *datagram);

#endif

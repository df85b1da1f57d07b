/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Arithmetic on packet sequence numbers. */
#ifndef XROCE_TRANSPORT_PSN_H
#define XROCE_TRANSPORT_PSN_H

#include <xroce/wire.h>

#include "base/util.h"

/* How far a is after b, on the circle of 24-bit PSNs. */
static inline uint32_t psn_distance(uint64_t a, uint64_t b)
{
	return (a - b) & XROCE_MASK_24;
}

static inline uint32_t psn_add(uint32_t psn, int32_t n)
{
	return (psn + n) & XROCE_MASK_24;
}

/* The 2^23 PSNs before the expected one are duplicates; the rest lie ahead. */
static inline bool psn_before(uint32_t a, uint32_t b)
{
	return psn_distance(a, b) > XROCE_MASK_24 / 2;
}

static inline uint32_t packets_for(uint32_t length, uint32_t mtu)
{
	return length ? (length - 1) / mtu + 1 : 1;
}

#endif

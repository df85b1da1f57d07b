/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The invariant CRC. */
#ifndef XROCE_WIRE_ICRC_H
#define XROCE_WIRE_ICRC_H

#include "base/util.h"

/*
 * The ICRC of the len bytes that run from an IP header through the pad; they must hold at least
 * the IP and UDP headers and a BTH. On the wire it is stored low byte first.
 */
uint32_t icrc_compute(const uint8_t *ip, size_t len);

/* Here len includes the stored ICRC. */
bool icrc_valid(const uint8_t *ip, size_t len);

#endif

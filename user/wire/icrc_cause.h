/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which known mistake explains a bad ICRC. */
#ifndef XROCE_WIRE_ICRC_CAUSE_H
#define XROCE_WIRE_ICRC_CAUSE_H

#include "wire/packet.h"

/*
 * For a frame that frame_locate() accepted and whose ICRC is bad: a clause such as "the sender
 * left the padding out of the ICRC", or NULL if no known mistake gives the ICRC that it carries.
 */
const char *icrc_likely_cause(const struct frame *frame);

#endif

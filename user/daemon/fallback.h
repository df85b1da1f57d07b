/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Noticing that the XDP link loses good frames, and changing to the UDP link if that is allowed. */
#ifndef XROCE_DAEMON_FALLBACK_H
#define XROCE_DAEMON_FALLBACK_H

#include "daemon/device.h"

/* About twice a second. */
void fallback_check(struct devices *devices);

#endif

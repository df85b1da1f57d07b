/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The connection manager's timeouts and retry count. */
#ifndef XROCE_CM_TIMEOUT_H
#define XROCE_CM_TIMEOUT_H

#include "base/timer.h"

/* What we advertise, as Linux does. Timeouts are exponents for cm_time(). */
#define CM_RESPONSE_TIMEOUT 20
#define CM_MAX_RETRIES	    15
#define CM_SERVICE_TIMEOUT  24
#define CM_ACK_DELAY	    15

static inline uint64_t cm_time(unsigned int exponent)
{
	return UINT64_C(4096) << exponent;
}

/* How long a message is repeated: 69 seconds. */
#define CM_RETRY_TIMEOUT ((CM_MAX_RETRIES + 1) * cm_time(CM_RESPONSE_TIMEOUT))
/* How long a destroyed id stays: enough to see a peer like Linux repeat itself twice. */
#define CM_LINGER (10 * SEC)

#endif

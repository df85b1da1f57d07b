/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One frame as a capture file holds it. */
#ifndef XROCE_CLI_VERIFY_RECORD_H
#define XROCE_CLI_VERIFY_RECORD_H

#include "base/util.h"

struct record {
	int link_type;	     /* libpcap's DLT_ value */
	const uint8_t *data; /* until the next record is read */
	uint32_t captured;
	uint32_t len; /* before the snap length was applied */
};

#endif

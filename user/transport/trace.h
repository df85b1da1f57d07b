/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Each QP's recent history. It is always recorded, so it must stay a handful of stores. */
#ifndef XROCE_TRANSPORT_TRACE_H
#define XROCE_TRANSPORT_TRACE_H

#include <xroce/trace.h>

#include "base/util.h"

#define TRACE_HISTORY 64

/* See enum xroce_trace_type. For XROCE_TRACE_CM, b points to the text, a string constant. */
struct trace_event {
	uint64_t time;
	uint8_t type, code;
	uint32_t a;
	uint64_t b;
};

struct trace {
	uint64_t seen, count; /* events ever offered, and ever recorded */
	bool frozen;	      /* the QP has failed: keep what led up to that */
	struct trace_event events[TRACE_HISTORY];
};

#endif

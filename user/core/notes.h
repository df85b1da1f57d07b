/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the connection manager has to record in QPs. Pausing a busy worker for each message would
 * slow both, so the notes wait here for whoever has the worker's lock next.
 */
#ifndef XROCE_CORE_NOTES_H
#define XROCE_CORE_NOTES_H

#include "transport/qp.h"

#define NOTES 128

struct notes {
	uint32_t head, tail;
	struct note {
		struct qp *qp;
		const char *event; /* for its trace; if NULL, failure is set */
		uint8_t code;	   /* enum xroce_trace_cm_detail */
		uint32_t detail;
		char failure[QP_TEXT_LEN];
	} ring[NOTES];
};

/* With the worker's lock. */
void notes_apply(struct notes *notes);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Batches to test with, joined from whole frames as receive offload would join them. */
#ifndef XROCE_TESTS_UNIT_SAMPLE_BATCH_H
#define XROCE_TESTS_UNIT_SAMPLE_BATCH_H

#include "tests/unit/sample.h"

#define SAMPLE_BATCH_MAX 14

struct sample_batch {
	size_t count;
	struct sample frames[SAMPLE_BATCH_MAX]; /* as on a wire */
	size_t len;
	uint8_t bytes[SAMPLE_BATCH_MAX * XROCE_MAX_FRAME];
};

/* Two or more valid RC frames for SAMPLE_QPN that can be joined, and then the batch of them. */
void sample_batch_random(struct sample_batch *b, uint64_t *seed);

/* The longest batch of WRITEs of len bytes that are a run. Their PSNs wrap. */
void sample_batch_run(struct sample_batch *b, uint32_t len);

/* Make the batch again, after changing frames. */
void sample_batch_join(struct sample_batch *b);

/* One valid SEND, whose payload holds the ICRC for an early end and then more valid packets. */
void sample_batch_in_payload(struct sample *s);

#endif

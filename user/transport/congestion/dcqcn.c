// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* DCQCN's timers are not run: their effect is computed when the rate is next needed. */
#include "transport/congestion/dcqcn.h"

#define MBIT		     UINT64_C(125000)
#define RATE_MIN	     (10 * MBIT) /* a full packet well within the least ACK timeout */
#define RATE_MAX	     (400000 * MBIT)
#define RATE_UNMEASURED	     (1000 * MBIT)
#define ADDITIVE_STEP	     (5 * MBIT)
#define HYPER_STEP	     (50 * MBIT)
#define FAST_RECOVERY_STAGES 1
#define INCREASE_PERIOD	     (300 * USEC)
#define INCREASE_BYTES	     (32767 * 64)
#define ALPHA_ONE	     (1U << 16)
#define ALPHA_GAIN_SHIFT     6
#define ALPHA_PERIOD	     (55 * USEC)
#define CUT_GAP		     (50 * USEC)
#define LIMIT_LIFETIME	     (500 * MSEC) /* without a CNP, after which the limit is lifted */
#define METER_PERIOD	     (1 * MSEC)
#define PACING_QUANTUM	     (200 * USEC) /* finer pacing would cost a wake-up for every packet */

/* The timer or the byte counter has run out. The target rises once one has done so often enough. */
static void increase(struct dcqcn *rate)
{
	if (min(rate->timer_stage, rate->byte_stage) > FAST_RECOVERY_STAGES)
		rate->target += HYPER_STEP;
	else if (max(rate->timer_stage, rate->byte_stage) > FAST_RECOVERY_STAGES)
		rate->target += ADDITIVE_STEP;
	rate->target = min(rate->target, RATE_MAX);
	rate->current = (rate->current + rate->target) / 2;
}

static void recover(struct dcqcn *rate, uint64_t now)
{
	if (now - rate->last_cut >= LIMIT_LIFETIME)
		rate->current = 0;
	while (rate->current && now - rate->last_increase >= INCREASE_PERIOD) {
		rate->last_increase += INCREASE_PERIOD;
		rate->timer_stage++;
		increase(rate);
	}
}

static void update_alpha(struct dcqcn *rate, uint64_t quiet)
{
	for (; quiet >= ALPHA_PERIOD && rate->alpha >> ALPHA_GAIN_SHIFT; quiet -= ALPHA_PERIOD)
		rate->alpha -= rate->alpha >> ALPHA_GAIN_SHIFT;
	rate->alpha += (ALPHA_ONE - rate->alpha) >> ALPHA_GAIN_SHIFT;
}

void dcqcn_cut(struct dcqcn *rate, uint64_t now)
{
	recover(rate, now);
	if (!rate->current) {
		rate->current = rate->target = rate->measured ? rate->measured : RATE_UNMEASURED;
		rate->alpha = ALPHA_ONE;
	} else if (now - rate->last_cut < CUT_GAP) {
		return;
	} else {
		update_alpha(rate, now - rate->last_cut);
		/* A limit above what the QP really sends would make the cut no cut at all. */
		if (rate->measured)
			rate->current = min(rate->current, 2 * rate->measured);
		/* Cuts with no recovery between them keep the first one's target. */
		if (rate->timer_stage || rate->byte_stage)
			rate->target = rate->current;
	}
	rate->current = max(rate->current - rate->current * rate->alpha / ALPHA_ONE / 2, RATE_MIN);
	rate->last_cut = rate->last_increase = now;
	rate->timer_stage = rate->byte_stage = rate->stage_bytes = 0;
}

uint64_t dcqcn_allowance(struct dcqcn *rate, uint64_t now, enum half half)
{
	if (rate->current)
		recover(rate, now);
	if (!rate->current)
		return UINT64_MAX;
	/* Each half gets one quantum per interval, or the first to ask would take them all. */
	if (now >= rate->next_send)
		rate->unserved = HALF_REQUESTER | HALF_RESPONDER;
	if (!(rate->unserved & half))
		return 0;
	rate->unserved &= ~half;
	return rate->current * PACING_QUANTUM / SEC;
}

void dcqcn_sent(struct dcqcn *rate, uint64_t now, uint32_t bytes)
{
	uint64_t metered = now - rate->meter_start;

	if (metered >= METER_PERIOD) {
		/* Time spent idle says nothing about the rate. */
		if (metered < 8 * METER_PERIOD)
			rate->measured = min(rate->meter_bytes * SEC / metered, RATE_MAX);
		rate->meter_start = now;
		rate->meter_bytes = 0;
	}
	rate->meter_bytes += bytes;

	if (!rate->current)
		return;
	/* Make up for waking a little late, but not for having had nothing to send. */
	if (rate->next_send + PACING_QUANTUM < now)
		rate->next_send = now;
	rate->next_send += bytes * SEC / rate->current;

	rate->stage_bytes += bytes;
	if (rate->stage_bytes >= INCREASE_BYTES) {
		rate->stage_bytes = 0;
		rate->byte_stage++;
		increase(rate);
	}
}

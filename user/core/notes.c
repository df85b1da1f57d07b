// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/worker.h"

void notes_add(struct lane *lane, const struct note *note)
{
	struct notes *notes = &lane->notes;

	if (notes->tail - __atomic_load_n(&notes->head, __ATOMIC_ACQUIRE) == NOTES) {
		lane_pause(lane);
		notes_apply(notes);
		lane_resume(lane);
	}
	notes->ring[notes->tail % NOTES] = *note;
	__atomic_store_n(&notes->tail, notes->tail + 1, __ATOMIC_RELEASE);
	/* The worker may be asleep. */
	if (ticket_try_lock(&lane->lock)) {
		lane->engine.now = clock_now();
		lane_unlock(lane);
	}
}

void notes_apply(struct notes *notes)
{
	while (notes->head != __atomic_load_n(&notes->tail, __ATOMIC_ACQUIRE)) {
		const struct note *note = &notes->ring[notes->head % NOTES];

		if (note->event)
			qp_trace(note->qp, TRACE_CM, 0, note->detail, (uintptr_t)note->event);
		else if (!note->qp->failure[0])
			memcpy(note->qp->failure, note->failure, sizeof(note->failure));
		__atomic_store_n(&notes->head, notes->head + 1, __ATOMIC_RELEASE);
	}
}

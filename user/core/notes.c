// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/notes.h"

void notes_apply(struct notes *notes)
{
	while (notes->head != __atomic_load_n(&notes->tail, __ATOMIC_ACQUIRE)) {
		const struct note *note = &notes->ring[notes->head % NOTES];

		if (note->event)
			qp_trace(note->qp, XROCE_TRACE_CM, note->code, note->detail,
				 (uintptr_t)note->event);
		else
			qp_note_failure(note->qp, note->failure);
		__atomic_store_n(&notes->head, notes->head + 1, __ATOMIC_RELEASE);
	}
}

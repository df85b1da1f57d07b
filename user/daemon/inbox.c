// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/inbox.h"

static void clear(struct inbox *inbox)
{
	inbox->next = inbox->frames.count = inbox->frames.used = 0;
	inbox->state = INBOX_NO_PACKET;
}

bool inbox_fill(struct inbox *inbox, struct link_queue *queue)
{
	clear(inbox);
	return queue->ops->receive(queue, &inbox->frames);
}

bool inbox_peek(struct inbox *inbox)
{
	if (inbox->state == INBOX_TAKEN)
		inbox->state = inbox->verdict == FRAME_OK && batch_next(&inbox->batch)
				       ? INBOX_PEEKED
				       : INBOX_NO_PACKET;
	if (inbox->state == INBOX_NO_PACKET && inbox->next < inbox->frames.count) {
		inbox->frame = &inbox->frames.frames[inbox->next++];
		inbox->verdict =
			batch_locate(&inbox->batch, inbox->frames.data + inbox->frame->offset,
				     inbox->frame->len);
		if (inbox->verdict == FRAME_OK)
			batch_put_ack_first(&inbox->batch);
		inbox->state = INBOX_PEEKED;
	}
	return inbox->state == INBOX_PEEKED;
}

void inbox_inherit(struct inbox *inbox, struct inbox *stalled)
{
	clear(inbox);
	if (inbox_peek(stalled)) {
		memcpy(inbox, stalled, offsetof(struct inbox, frames.data) + stalled->frames.used);
		inbox->frame = &inbox->frames.frames[inbox->next - 1];
		inbox->batch.frame = inbox->frames.data + inbox->frame->offset;
	}
	clear(stalled);
}

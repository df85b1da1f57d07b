// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/rejects.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "core/qp_table.h"
#include "observe/capture_frame.h"
#include "wire/icrc_cause.h"

/* During a capture XDP reports every frame, and a flood must not keep pausing the workers. */
#define EXPLAIN_GAP   (100 * MSEC)
#define REJECTS_BATCH 256 /* a ringful */

static void describe(char *text, size_t size, enum xroce_drop_reason reason,
		     const struct frame *frame)
{
	static const char *const faults[XROCE_DROP_REASONS] = {
		[XROCE_DROP_LENGTH] = "its length does not suit its opcode",
		[XROCE_DROP_VERSION] = "its transport version is not 0",
		[XROCE_DROP_OPCODE] = "the QP's service has no such opcode",
		[XROCE_DROP_PAD] = "it is padded wrongly",
		[XROCE_DROP_NO_QP] = "there is no such QP",
		[XROCE_DROP_SOURCE] = "the QP is connected to another address",
	};
	struct gid_text sender = gid_format(&frame->flow.sgid);
	const char *cause;

	if (reason == XROCE_DROP_ICRC) {
		cause = icrc_likely_cause(frame);
		snprintf(text, size, "bad ICRC from %s: %s", sender.text,
			 cause ? cause
			       : "the frame was damaged or rewritten on the way, as by NAT");
	} else if (reason == XROCE_DROP_PKEY) {
		snprintf(
			text, size,
			"P_Key mismatch: %s sent 0x%04x, and only the default partition (0xffff) is served",
			sender.text, frame->pkey);
	} else {
		snprintf(text, size, "dropped %s from %s: %s",
			 opcode_format(frame->packet.opcode).text, sender.text, faults[reason]);
	}
}

void rejects_explain(const struct worker *worker, const struct port *port,
		     enum xroce_drop_reason reason, const uint8_t *data, uint32_t len)
{
	char text[QP_TEXT_LEN];
	struct qp_entry *entry;
	struct frame frame;
	int verdict = frame_locate(&frame, data, len);

	if (verdict == XROCE_DROP_LENGTH)
		log_limited("%s: dropped a frame from %s whose lengths disagree", port->name,
			    gid_format(&frame.flow.sgid).text);
	if (verdict != FRAME_OK)
		return;
	describe(text, sizeof(text), reason, &frame);
	entry = worker ? qp_table_find_own(worker, frame.packet.dest_qpn) : NULL;
	if (entry && entry->port == port)
		qp_remark(entry->qp, "%s", text);
	else
		log_limited("%s: QP %u: %s", port->name, frame.packet.dest_qpn, text);
}

static int take_sample(void *arg, void *data, size_t size)
{
	const struct xroce_reject *reject = data;
	struct port_observer *state = arg;
	struct observer *observer = state->observer;
	uint32_t reason = reject->reason, len;

	if (size < offsetof(struct xroce_reject, frame) || reason >= XROCE_DROP_REASONS)
		return 0;
	size = min(size, sizeof(*reject));
	len = min(reject->len, size - offsetof(struct xroce_reject, frame));
	capture_drop(observer, state->port, reason, reject->frame, len, reject->len);
	if (!capture_is_on(observer) ||
	    observer->host->now >= state->explained_at[reason] + EXPLAIN_GAP) {
		struct worker *worker = qp_table_worker(observer->host, reject->qpn);

		state->explained_at[reason] = observer->host->now;
		if (worker)
			worker_pause(worker);
		rejects_explain(worker, state->port, reason, reject->frame, len);
		if (worker)
			worker_resume(worker);
	}
	return --state->rejects_budget ? 0 : -EAGAIN;
}

void rejects_drain(struct port_observer *state)
{
	state->rejects_budget = REJECTS_BATCH;
	if (state->rejects)
		ring_buffer__consume(state->rejects);
}

int rejects_open(struct port_observer *state)
{
	state->rejects = ring_buffer__new(state->port->filter.map_fd[LOADER_MAP_REJECTS],
					  take_sample, state, NULL);
	return state->rejects ? 0 : -errno;
}

void rejects_close(struct port_observer *state)
{
	ring_buffer__free(state->rejects);
	state->rejects = NULL;
}

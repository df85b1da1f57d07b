// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Saying why frames are dropped, and whose they were. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "base/log.h"
#include "daemon/daemon.h"
#include "uverbs/context.h"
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

void rejects_explain(const struct lane *lane, const struct port *port,
		     enum xroce_drop_reason reason, const uint8_t *data, uint32_t len)
{
	char text[QP_TEXT_LEN];
	struct verbs_qp *qp;
	struct frame frame;
	int verdict = frame_locate(&frame, data, len);

	if (verdict == XROCE_DROP_LENGTH)
		log_limited("%s: dropped a frame from %s whose lengths disagree", port->name,
			    gid_format(&frame.flow.sgid).text);
	if (verdict != FRAME_OK)
		return;
	describe(text, sizeof(text), reason, &frame);
	qp = lane ? lane_find_qp(lane, frame.packet.dest_qpn) : NULL;
	if (qp && qp->ctx->port == port)
		qp_remark(&qp->qp, "%s", text);
	else
		log_limited("%s: QP %u: %s", port->name, frame.packet.dest_qpn, text);
}

static int take_sample(void *arg, void *data, size_t size)
{
	const struct xroce_reject *reject = data;
	struct device *device = arg;
	struct daemon *daemon = container_of(device->port->net, struct daemon, net);
	uint32_t reason = reject->reason, len;

	if (size < offsetof(struct xroce_reject, frame) || reason >= XROCE_DROP_REASONS)
		return 0;
	len = min(reject->len, size - offsetof(struct xroce_reject, frame));
	capture_drop(daemon, device->port, reason, reject->frame, len, reject->len);
	if (!daemon_captures(daemon) ||
	    daemon->host.now >= device->explained_at[reason] + EXPLAIN_GAP) {
		struct lane *lane = host_find_lane(&daemon->host, reject->qpn);

		device->explained_at[reason] = daemon->host.now;
		if (lane)
			lane_pause(lane);
		rejects_explain(lane, device->port, reason, reject->frame, len);
		if (lane)
			lane_resume(lane);
	}
	return --device->rejects_budget ? 0 : -EAGAIN;
}

void rejects_drain(struct device *device)
{
	device->rejects_budget = REJECTS_BATCH;
	if (device->rejects)
		ring_buffer__consume(device->rejects);
}

static void samples_ready(struct daemon *daemon, struct watch *watch)
{
	rejects_drain(container_of(watch, struct device, rejects_watch));
}

int rejects_open(struct daemon *daemon, struct device *device)
{
	int fd = device->port->filter.map_fd[LOADER_MAP_REJECTS];

	device->rejects = ring_buffer__new(fd, take_sample, device, NULL);
	if (!device->rejects)
		return -errno;
	device->rejects_watch.ready = samples_ready;
	return daemon_watch(daemon, fd, EPOLLIN, &device->rejects_watch);
}

void rejects_close(struct daemon *daemon, struct device *device)
{
	if (!device->rejects)
		return;
	daemon_unwatch(daemon, device->port->filter.map_fd[LOADER_MAP_REJECTS]);
	ring_buffer__free(device->rejects);
	device->rejects = NULL;
}

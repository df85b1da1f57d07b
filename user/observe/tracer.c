// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/tracer.h"

#include "observe/departed.h"
#include "observe/tap.h"

#define TRACE_TAP_SIZE (4 << 20)
/* The rest is for what happens while the reader sorts the histories. */
#define HISTORY_ROOM (TRACE_TAP_SIZE / 2)
/* As many as fit if each has only the three events of being connected. */
#define HISTORIES_MAX (HISTORY_ROOM / (3 * sizeof(struct xroce_record)))

static void put(struct tap *tap, enum xroce_record_kind kind, uint32_t qpn,
		const struct trace_event *event, const char *text)
{
	struct xroce_record record;

	memset(&record, 0, sizeof(record)); /* padding too, as it leaves the daemon */
	record.kind = kind;
	record.len = strlen(text);
	record.time = event->time;
	record.event.qpn = qpn;
	record.event.type = event->type;
	record.event.code = event->code;
	record.event.a = event->a;
	record.event.b = event->type == XROCE_TRACE_CM ? 0 : event->b;
	tap_put(tap, &record, text);
}

static void put_event(struct tap *tap, uint32_t qpn, const struct trace_event *event,
		      const char *failure)
{
	bool fails = event->type == XROCE_TRACE_STATE && event->code >= XROCE_QPS_SQE;

	put(tap, XROCE_RECORD_EVENT, qpn, event,
	    event->type == XROCE_TRACE_CM ? (const char *)(uintptr_t)event->b
	    : fails			  ? failure
					  : "");
}

static void put_history(struct tap *tap, uint32_t qpn, const struct trace *trace,
			const char *failure)
{
	uint64_t first = trace->count - min(trace->count, (uint64_t)TRACE_HISTORY);
	struct trace_event start = { .time = trace->events[first % TRACE_HISTORY].time,
				     .b = first };

	if (first)
		put(tap, XROCE_RECORD_HISTORY, qpn, &start, "");
	/* An error further back is from before a reset, and had another cause. */
	for (uint64_t i = first; i < trace->count; i++)
		put_event(tap, qpn, &trace->events[i % TRACE_HISTORY],
			  i + 1 == trace->count ? failure : "");
}

static bool follows(const struct tap *tap, uint32_t qpn, uid_t owner)
{
	return (!tap->qpn || tap->qpn == qpn) && (tap->for_root || tap->file.client->uid == owner);
}

static bool follows_qp(const struct tap *tap, const struct verbs_qp *qp)
{
	return follows(tap, qp_number(&qp->qp), qp->entry.client->uid);
}

static uint32_t choose_histories(struct observer *observer, const struct tap *tap,
				 const struct verbs_qp *chosen[HISTORIES_MAX], uint32_t *omitted)
{
	const struct verbs_qp *qp;
	uint32_t count = 0;

	*omitted = 0;
	list_for_each(qp, &observer->host->qp_list, entry.node) {
		if (!follows_qp(tap, qp))
			continue;
		if (count < HISTORIES_MAX)
			chosen[count++] = qp;
		else
			++*omitted;
	}
	return count;
}

static void put_departed(struct tap *tap, const struct departed *gone)
{
	uint32_t qpn = gone->diagnosis.qp.proto.qpn;

	if (!qpn || !follows(tap, qpn, gone->uid))
		return;
	put_history(tap, qpn, &gone->trace, gone->diagnosis.text);
	put(tap, XROCE_RECORD_DESTROYED, qpn, &(struct trace_event){ .time = gone->when }, "");
}

static void put_histories(struct observer *observer, struct tap *tap, const struct verbs_qp **qps,
			  uint32_t count, uint32_t omitted)
{
	struct trace_event end = { .time = observer->host->now, .a = omitted };
	const struct departed *gone;

	for (uint32_t i = 0; (gone = departed_at(observer, i)); i++)
		put_departed(tap, gone);
	for (uint32_t i = 0; i < count; i++) {
		const struct verbs_qp *qp = qps[i];

		if (tap->written < HISTORY_ROOM)
			put_history(tap, qp_number(&qp->qp), &qp->qp.trace, qp->qp.failure);
		else
			end.a++;
	}
	put(tap, XROCE_RECORD_LIVE, 0, &end, "");
}

/* On a worker, or on the control thread. */
static void on_event(struct engine *engine, const struct qp *qp, const struct trace_event *event)
{
	struct observer *observer = container_of(engine, struct worker, engine)->host->observer;
	struct tap *tap;

	list_for_each(tap, &observer->tracers, node)
		if (follows_qp(tap, container_of(qp, struct verbs_qp, qp)))
			put_event(tap, qp_number(qp), event, qp->failure);
}

void tracer_qp_destroyed(struct observer *observer, const struct verbs_qp *qp)
{
	struct trace_event event = { .time = observer->host->now };
	struct tap *tap;

	list_for_each(tap, &observer->tracers, node)
		if (follows_qp(tap, qp))
			put(tap, XROCE_RECORD_DESTROYED, qp_number(&qp->qp), &event, "");
}

static void hook_engines(struct observer *observer)
{
	for (uint32_t i = 0; i < observer->host->worker_count; i++)
		observer->host->workers[i]->engine.trace =
			list_empty(&observer->tracers) ? NULL : on_event;
}

static int tracer_close(struct file *file)
{
	struct observer *observer = file->client->host->observer;
	struct tap *tap = container_of(file, struct tap, file);

	host_pause(observer->host);
	list_remove(&tap->node);
	hook_engines(observer);
	host_resume(observer->host);
	tap_close(tap);
	return 0;
}

int tracer_open(struct observer *observer, struct client *client, uint32_t qpn, bool full,
		struct command *cmd)
{
	static const struct file_type type = { .close = tracer_close };
	static const struct verbs_qp *chosen[HISTORIES_MAX];
	const struct departed *departed;
	uint32_t count, omitted;
	const struct verbs_qp *live;
	struct tap *tap;
	int err = qpn ? departed_or_live(observer, client, qpn, &live, &departed) : 0;

	err = err ?: tap_open(&tap, &observer->tracers, TRACE_TAP_SIZE, &type, client, cmd);
	if (err)
		return err;
	tap->qpn = qpn;
	for (uint32_t i = 0; full && i < MAX_FINISHED; i++)
		put_departed(tap, &observer->finished[i]);
	/* No event may fall between a history and what follows it, so this is all one pause. */
	count = choose_histories(observer, tap, chosen, &omitted);
	host_pause(observer->host);
	put_histories(observer, tap, chosen, count, omitted);
	list_append(&observer->tracers, &tap->node);
	hook_engines(observer);
	host_resume(observer->host);
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/inject.h"

#include <errno.h>

#include "base/fault_options.h"
#include "base/log.h"
#include "daemon/device.h"
#include "daemon/verb_names.h"
#include "uverbs/context.h"
#include "wire/fault_text.h"

#define ABORT_REASON "it was failed on purpose"

static void end(struct host *host, struct fault *fault)
{
	faults_end(host, fault);
	if (fault->spec.kind == XROCE_FAULT_PORT_DOWN)
		devices_follow_faults(host->net);
}

static void end_expired(struct timer *timer)
{
	struct host *host = container_of(timer, struct host, faults.expiry);
	struct fault *fault;

	faults_for_each(fault, &host->faults, host->faults.in_force) {
		uint64_t until =
			fault->spec.duration ? fault->changed_at + fault->spec.duration : NEVER;

		if (until <= clock_now())
			end(host, fault);
		else
			timer_arm_by(host->timers, timer, until);
	}
}

static bool can_fail(const struct xroce_fault *spec, const struct qp_entry *entry)
{
	const struct qp *qp = entry->qp;

	return qp->attr.state != XROCE_QPS_RESET && qp->attr.state != XROCE_QPS_ERR &&
	       fault_covers(spec, entry->port->index, &qp->attr.path.flow.dgid, qp_number(qp));
}

static bool has_victim(struct host *host, const struct xroce_fault *spec)
{
	const struct qp_entry *entry;
	bool found = false;

	host_pause(host);
	list_for_each(entry, &host->qp_list, node) {
		found = found || can_fail(spec, entry);
		host_yield(host);
	}
	host_resume(host);
	return found;
}

static void fail_qps(struct host *host, struct fault *fault)
{
	struct qp_entry *entry;

	host_pause(host);
	list_for_each(entry, &host->qp_list, node) {
		if (can_fail(&fault->spec, entry)) {
			fault_hit(host, fault, entry, XROCE_EFFECT_ERROR, 0);
			entry->qp->injected_status = fault->spec.status;
			qp_abort(entry->qp, ABORT_REASON);
		}
		host_yield(host);
	}
	host_resume(host);
}

static void fail_ports(struct host *host, struct fault *fault)
{
	for (uint32_t i = 0; i < host->net->port_count; i++) {
		if (!fault_covers_port(&fault->spec, i))
			continue;
		fault_hit(host, fault, NULL, XROCE_EFFECT_ERROR, 0);
		if (fault->spec.kind == XROCE_FAULT_FATAL)
			contexts_port_event(host, &host->net->ports[i], IBV_EVENT_DEVICE_FATAL);
	}
	devices_follow_faults(host->net);
}

/* Returns its id, or -errno. */
static int begin(struct host *host, const struct xroce_fault *spec)
{
	struct fault *fault = faults_add(host, spec);

	if (!fault)
		return -ENOSPC;
	log_line("injected fault %u: %s", fault->id, fault_format(spec).text);
	if (spec->kind == XROCE_FAULT_PORT_DOWN || spec->kind == XROCE_FAULT_FATAL)
		fail_ports(host, fault);
	if (spec->kind == XROCE_FAULT_QP || spec->kind == XROCE_FAULT_FATAL) {
		fail_qps(host, fault);
		faults_end(host, fault);
	} else if (spec->duration) {
		timer_arm_by(host->timers, &host->faults.expiry,
			     fault->changed_at + spec->duration);
	}
	return fault->id;
}

void inject_start(struct host *host, const struct xroce_fault *first)
{
	timer_init(&host->faults.expiry, end_expired);
	/* The table is empty, so this has room. */
	if (fault_impairs(first))
		faults_add(host, first);
}

static bool has_valid_status(const struct xroce_fault *spec)
{
	if (spec->kind == XROCE_FAULT_CALL)
		return spec->status && spec->status <= EHWPOISON;
	return spec->kind == XROCE_FAULT_QP ? spec->status && wc_status_name(spec->status)
					    : !spec->status;
}

static int check(struct host *host, const struct xroce_fault *spec)
{
	if (spec->kind >= XROCE_FAULT_KINDS || !has_valid_status(spec) ||
	    fault_impairs(spec) != (spec->kind == XROCE_FAULT_NETWORK) ||
	    max(spec->delay, spec->jitter) > XROCE_MAX_DELAY ||
	    (spec->duration | spec->rate) > INT64_MAX || spec->verb[XROCE_VERB_LEN - 1])
		return -EINVAL;
	if (spec->device > host->net->port_count)
		return -ENODEV;
	if (spec->qpn && !qp_table_find(host, spec->qpn))
		return -ENOENT;
	if (spec->kind == XROCE_FAULT_QP && !has_victim(host, spec))
		return -ESRCH;
	return spec->kind == XROCE_FAULT_CALL && !verb_is_known(spec->verb) ? -ENOSYS : 0;
}

int inject_fault(struct client *client, struct command *cmd)
{
	const struct xroce_fault *spec = cmd->body;
	int result;

	if (!client_is_master(client))
		return -EPERM;
	if (cmd->len != sizeof(*spec))
		return -EINVAL;
	result = check(client->host, spec) ?: begin(client->host, spec);
	cmd->value = max(result, 0);
	return min(result, 0);
}

int inject_clear(struct client *client, uint32_t id)
{
	struct host *host = client->host;
	struct fault *fault;
	bool found = !id;

	if (!client_is_master(client))
		return -EPERM;
	faults_for_each(fault, &host->faults, host->faults.in_force) {
		if (id && fault->id != id)
			continue;
		end(host, fault);
		found = true;
	}
	return found ? 0 : -ENOENT;
}

int inject_list(const struct host *host, struct command *cmd)
{
	const struct faults *faults = &host->faults;
	struct xroce_fault_info *info = cmd->reply;
	const struct fault *fault;

	faults_for_each(fault, faults, UINT32_MAX)
		if (fault->id)
			*info++ = (struct xroce_fault_info){
				.fault = fault->spec,
				.id = fault->id,
				.ended = !fault_is_in_force(faults, fault),
				.age = clock_now() - fault->changed_at,
				.hits = counter_read(&fault->hits),
			};
	cmd->reply_len = (char *)info - (char *)cmd->reply;
	return 0;
}

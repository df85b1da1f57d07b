// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/faults.h"

#include "base/log.h"
#include "core/qp_table.h"

static struct fault *free_slot(struct faults *faults)
{
	struct fault *fault, *oldest = NULL;

	faults_for_each(fault, faults, ~faults->in_force)
		if (!oldest || fault->changed_at < oldest->changed_at)
			oldest = fault;
	return oldest;
}

struct fault *faults_add(struct host *host, const struct xroce_fault *spec)
{
	struct faults *faults = &host->faults;
	struct fault *fault = free_slot(faults);

	if (!fault)
		return NULL;
	host_pause(host);
	*fault =
		(struct fault){ .spec = *spec, .id = ++faults->last_id, .changed_at = clock_now() };
	faults->in_force |= fault_bit(faults, fault);
	if (spec->kind == XROCE_FAULT_NETWORK || fault_is_total(fault))
		faults->on_packets |= fault_bit(faults, fault);
	host_resume(host);
	return fault;
}

void faults_end(struct host *host, struct fault *fault)
{
	struct faults *faults = &host->faults;

	host_pause(host);
	faults->in_force &= ~fault_bit(faults, fault);
	faults->on_packets &= faults->in_force;
	fault->changed_at = clock_now();
	host->ops->release_held(host, fault->id);
	host_resume(host);
	log_line("injected fault %u has ended", fault->id);
}

struct fault *faults_find(struct faults *faults, uint32_t id)
{
	for (size_t i = 0; id && i < ARRAY_SIZE(faults->slots); i++)
		if (faults->slots[i].id == id)
			return &faults->slots[i];
	return NULL;
}

const struct fault *faults_find_port_down(const struct faults *faults, uint32_t port)
{
	const struct fault *fault;

	faults_for_each(fault, faults, faults->in_force)
		if (fault->spec.kind == XROCE_FAULT_PORT_DOWN &&
		    fault_covers_port(&fault->spec, port))
			return fault;
	return NULL;
}

void fault_hit(struct host *host, struct fault *fault, struct qp_entry *entry,
	       enum xroce_fault_effect effect, uint32_t psn)
{
	__u64 *const counters[] = {
		[XROCE_EFFECT_DROP] = &host->counters.injected_drops,
		[XROCE_EFFECT_DELAY] = &host->counters.injected_delays,
		[XROCE_EFFECT_REORDER] = &host->counters.injected_reorders,
		[XROCE_EFFECT_DUPLICATE] = &host->counters.injected_duplicates,
		[XROCE_EFFECT_CORRUPT] = &host->counters.injected_corruptions,
		[XROCE_EFFECT_ERROR] = &host->counters.injected_errors,
	};

	counter_inc(counters[effect]);
	counter_inc(&fault->hits);
	if (!entry)
		return;
	qp_trace(entry->qp, XROCE_TRACE_FAULT, effect, psn, fault->id);
	entry->fault_id = fault->id;
	entry->faulted_at = qp_now(entry->qp);
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The faults that have been injected. The control thread changes them while every worker is paused,
 * and any thread counts their hits. daemon/inject.c, impair.c and calls.c give them their effects.
 */
#ifndef XROCE_CORE_FAULTS_H
#define XROCE_CORE_FAULTS_H

#include <xroce/fault.h>
#include <xroce/trace.h>

#include "base/timer.h"
#include "wire/gid.h"

struct host;
struct qp_entry;

struct fault {
	struct xroce_fault spec;
	uint32_t id;	     /* 0 until the slot is first used */
	uint64_t changed_at; /* when it began, or ended */
	uint64_t hits;
	uint64_t calls;	     /* of its verb */
	uint64_t busy_until; /* when its rate has let the last packet through */
};

/* The masks have a bit for each slot whose fault is in force. */
struct faults {
	uint32_t on_packets, in_force;
	uint32_t last_id;
	struct timer expiry;
	struct fault slots[XROCE_MAX_FAULTS];
};

#define faults_for_each(fault, faults, mask)                                                       \
	for (uint32_t left_ = (mask); left_ && ((fault) = &(faults)->slots[__builtin_ctz(left_)]); \
	     left_ &= left_ - 1)

/* In place of the one that ended first. NULL if all are in force. */
struct fault *faults_add(struct host *host, const struct xroce_fault *spec);
void faults_end(struct host *host, struct fault *fault);

/* NULL if it has been forgotten. */
struct fault *faults_find(struct faults *faults, uint32_t id);
/* The fault that holds a port down, or NULL. */
const struct fault *faults_find_port_down(const struct faults *faults, uint32_t port);

/* Count what a fault has done and, with its worker's lock, trace it for a QP, which may be NULL. */
void fault_hit(struct host *host, struct fault *fault, struct qp_entry *entry,
	       enum xroce_fault_effect effect, uint32_t psn);

static inline uint32_t fault_bit(const struct faults *faults, const struct fault *fault)
{
	return 1U << (fault - faults->slots);
}

static inline bool fault_is_in_force(const struct faults *faults, const struct fault *fault)
{
	return faults->in_force & fault_bit(faults, fault);
}

static inline bool fault_covers_port(const struct xroce_fault *spec, uint32_t port)
{
	return !spec->device || spec->device == port + 1;
}

static inline bool fault_covers(const struct xroce_fault *spec, uint32_t port,
				const union xroce_gid *peer, uint32_t qpn)
{
	return fault_covers_port(spec, port) && (!spec->qpn || spec->qpn == qpn) &&
	       (gid_is_zero(&spec->peer) || gid_equal(&spec->peer, peer));
}

/* Whether no packet that it applies to gets through. */
static inline bool fault_is_total(const struct fault *fault)
{
	return fault->spec.kind == XROCE_FAULT_PARTITION ||
	       fault->spec.kind == XROCE_FAULT_PORT_DOWN || fault->spec.loss == XROCE_CERTAIN ||
	       fault->spec.corrupt == XROCE_CERTAIN;
}

#endif

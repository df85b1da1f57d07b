// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "wire/fault_text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/quantity.h"
#include "wire/packet.h"

static __printf(2, 3) void add(struct fault_text *out, const char *fmt, ...)
{
	size_t len = strlen(out->text);
	va_list args;

	if (len && len + 1 < sizeof(out->text))
		out->text[len++] = ' ';
	va_start(args, fmt);
	vsnprintf(out->text + len, sizeof(out->text) - len, fmt, args);
	va_end(args);
}

static void add_quantity(struct fault_text *out, const char *option, uint64_t value,
			 const struct unit *units)
{
	if (value)
		add(out, "--%s %s", option, quantity_format(value, units).text);
}

static void add_effect(struct fault_text *out, const struct xroce_fault *fault)
{
	switch (fault->kind) {
	case XROCE_FAULT_NETWORK:
		add_quantity(out, "loss", fault->loss, units_of_chance);
		add_quantity(out, "delay", fault->delay, units_of_time);
		add_quantity(out, "jitter", fault->jitter, units_of_time);
		add_quantity(out, "reorder", fault->reorder, units_of_chance);
		add_quantity(out, "duplicate", fault->duplicate, units_of_chance);
		add_quantity(out, "corrupt", fault->corrupt, units_of_chance);
		add_quantity(out, "rate", fault->rate, units_of_rate);
		break;
	case XROCE_FAULT_PARTITION:
		add(out, "--partition");
		break;
	case XROCE_FAULT_PORT_DOWN:
		add(out, "--port-down");
		break;
	case XROCE_FAULT_CALL:
		add(out, "--fail-call %.*s --errno %s", XROCE_VERB_LEN, fault->verb,
		    strerrorname_np(fault->status) ?: "?");
		break;
	case XROCE_FAULT_QP:
		add(out, "--fail-qp %s", wc_status_name(fault->status) ?: "?");
		break;
	case XROCE_FAULT_FATAL:
		add(out, "--fatal");
		break;
	default:
		add(out, "of a kind that needs a later xroce");
	}
}

struct fault_text fault_format(const struct xroce_fault *fault)
{
	struct fault_text out = { "" };

	add_effect(&out, fault);
	if (fault->nth)
		add(&out, "--nth %" PRIu64, (uint64_t)fault->nth);
	if (!gid_is_zero(&fault->peer))
		add(&out, "--peer %s", gid_format(&fault->peer).text);
	if (fault->qpn)
		add(&out, "--qp %u", fault->qpn);
	if (fault->device)
		add(&out, "--device xroce%u", fault->device - 1);
	add_quantity(&out, "for", fault->duration, units_of_time);
	return out;
}

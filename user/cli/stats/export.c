// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce stats, for programs: JSON and Prometheus. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/json.h"
#include "cli/stats/stats.h"
#include "cli/text.h"
#include "wire/packet.h"

#define RX_PACKETS "Packets received"
#define RX_BYTES   "Bytes received, from the BTH to the ICRC"

struct counter {
	const char *name, *meaning;
	size_t offset;
};

/* clang-format off */
#define STATS(name, meaning)  { #name, meaning, offsetof(struct xroce_qp_info, stats.name) },
#define PROTO(name, meaning)  { #name, meaning, offsetof(struct xroce_qp_info, proto.name) },
#define TOTALS(name, meaning) { #name, meaning, offsetof(struct xroce_device_totals, name) },
#define DAEMON(name, meaning) { #name, meaning, offsetof(struct xroce_totals, name) },

static const struct counter daemon_counters[] = {
	DAEMON(mailbox_overflows, "Frames dropped because the queue to one of the daemon's threads was full")
	XROCE_DAEMON_COUNTERS(DAEMON)
};

static const struct counter qp_counters[] = {
	STATS(rx_packets, RX_PACKETS)
	STATS(rx_bytes, RX_BYTES)
	STATS(icrc_errors, "Frames dropped for a bad ICRC")
	STATS(bth_errors, "Frames dropped for their length, version, opcode or pad")
	STATS(pkey_errors, "Frames dropped for their P_Key")
	STATS(source_errors, "Frames dropped because they were not from the peer")
	XROCE_QP_COUNTERS(PROTO)
};

static const struct counter device_counters[] = {
	TOTALS(rx_packets, RX_PACKETS)
	TOTALS(rx_bytes, RX_BYTES)
	XROCE_QP_COUNTERS(TOTALS)
	TOTALS(strays, "Frames that reached the daemon and found no QP")
	TOTALS(tx_drops, "Packets not sent for want of a link, a neighbour or room, or for their length")
	TOTALS(rx_overruns, "Frames that XDP accepted and the AF_XDP sockets had no room for")
	TOTALS(link_downs, "Times that the port went down")
};
/* clang-format on */

static uint64_t value_of(const struct counter *counter, const void *base)
{
	return *(const __u64 *)((const char *)base + counter->offset);
}

static json_object *device_to_json(const struct xroce_device_info *device,
				   const struct xroce_totals *totals)
{
	json_object *object = json_object_new_object(), *drops = json_object_new_object();

	json_add_string(object, "name", device->name);
	json_add_string(object, "interface", name_format(device->ifname).text);
	json_add_boolean(object, "active", device->active);
	json_add_number(object, "active_mtu", device->active_mtu);
	for (size_t i = 0; i < ARRAY_SIZE(device_counters); i++)
		json_add_number(object, device_counters[i].name,
				value_of(&device_counters[i], &totals->devices[device->index]));
	for (int reason = 0; reason < XROCE_DROP_REASONS; reason++)
		json_add_number(drops, drop_reason_name(reason), device->drops[reason]);
	json_object_object_add(object, "drops", drops);
	return object;
}

static json_object *qp_to_json(const struct xroce_qp_info *qp)
{
	json_object *object = json_object_new_object();

	json_add_qp(object, qp);
	json_add_boolean(object, "hidden", qp->hidden);
	if (qp->hidden)
		return object;
	json_add_owner(object, qp);
	json_add_peer(object, qp);
	json_add_number(object, "sq_psn", qp->sq_psn);
	json_add_number(object, "rq_psn", qp->rq_psn);
	for (size_t i = 0; i < ARRAY_SIZE(qp_counters); i++)
		json_add_number(object, qp_counters[i].name, value_of(&qp_counters[i], qp));
	return object;
}

void stats_print_json(const struct snapshot *snapshot, bool one_line)
{
	json_object *root = json_object_new_object(), *devices = json_object_new_array(),
		    *qps = json_object_new_array();

	for (size_t i = 0; i < snapshot->device_count; i++)
		json_object_array_add(devices,
				      device_to_json(&snapshot->devices[i], &snapshot->totals));
	for (size_t i = 0; i < snapshot->qp_count; i++)
		json_object_array_add(qps, qp_to_json(&snapshot->qps[i]));
	json_add_number(root, "monotonic_ms", snapshot->time / MSEC);
	for (size_t i = 0; i < ARRAY_SIZE(daemon_counters); i++)
		json_add_number(root, daemon_counters[i].name,
				value_of(&daemon_counters[i], &snapshot->totals));
	json_object_object_add(root, "devices", devices);
	json_object_object_add(root, "qps", qps);
	json_print(root, one_line);
}

/* The metric's name is xroce_, the scope and the name, and for a counter _total. */
static void declare(const char *scope, const char *name, bool counts, const char *meaning)
{
	const char *suffix = counts ? "_total" : "";

	printf("# HELP xroce_%s%s%s %s.\n", scope, name, suffix, meaning);
	printf("# TYPE xroce_%s%s%s %s\n", scope, name, suffix, counts ? "counter" : "gauge");
}

/* name_format() has left no newline to escape. */
static void print_name_label(const char *label, const char name[16])
{
	struct name_text clean = name_format(name);

	printf(",%s=\"", label);
	for (const char *at = clean.text; *at; at++)
		printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	putchar('"');
}

static void export_devices(const struct snapshot *snapshot)
{
	const struct xroce_device_info *first = snapshot->devices,
				       *end = first + snapshot->device_count, *device;

	declare("device_", "active", false, "Whether the port is up");
	for (device = first; device < end; device++) {
		printf("xroce_device_active{device=\"%s\"", device->name);
		print_name_label("interface", device->ifname);
		printf("} %u\n", device->active);
	}
	declare("device_", "drops", true, "Frames that the XDP program dropped");
	for (device = first; device < end; device++)
		for (int reason = 0; reason < XROCE_DROP_REASONS; reason++)
			printf("xroce_device_drops_total{device=\"%s\",reason=\"%s\"} %" PRIu64
			       "\n",
			       device->name, drop_reason_name(reason),
			       (uint64_t)device->drops[reason]);
	for (size_t i = 0; i < ARRAY_SIZE(device_counters); i++) {
		const struct counter *counter = &device_counters[i];

		declare("device_", counter->name, true, counter->meaning);
		for (device = first; device < end; device++)
			printf("xroce_device_%s_total{device=\"%s\"} %" PRIu64 "\n", counter->name,
			       device->name,
			       value_of(counter, &snapshot->totals.devices[device->index]));
	}
}

static void export_qp_info(const struct xroce_qp_info *qp)
{
	printf("xroce_qp_info{device=\"xroce%u\",qpn=\"%u\",type=\"%s\",state=\"%s\"", qp->device,
	       qp->proto.qpn, service_name(qp->service), qp_state_name(qp->proto.state));
	if (!qp->hidden) {
		printf(",peer=\"%s\",peer_qpn=\"%u\",pid=\"%u\"", qp->proto.peer,
		       qp->proto.peer_qpn, qp->proto.pid);
		print_name_label("process", qp->comm);
	}
	puts("} 1");
}

void stats_print_prometheus(const struct snapshot *snapshot)
{
	const struct xroce_qp_info *first = snapshot->qps, *end = first + snapshot->qp_count, *qp;

	for (size_t i = 0; i < ARRAY_SIZE(daemon_counters); i++) {
		const struct counter *counter = &daemon_counters[i];

		declare("", counter->name, true, counter->meaning);
		printf("xroce_%s_total %" PRIu64 "\n", counter->name,
		       value_of(counter, &snapshot->totals));
	}
	export_devices(snapshot);
	declare("qp_", "info", false, "A QP's type, state, peer and process");
	for (qp = first; qp < end; qp++)
		export_qp_info(qp);
	for (size_t i = 0; i < ARRAY_SIZE(qp_counters); i++) {
		declare("qp_", qp_counters[i].name, true, qp_counters[i].meaning);
		for (qp = first; qp < end; qp++)
			if (!qp->hidden)
				printf("xroce_qp_%s_total{device=\"xroce%u\",qpn=\"%u\"} %" PRIu64
				       "\n",
				       qp_counters[i].name, qp->device, qp->proto.qpn,
				       value_of(&qp_counters[i], qp));
	}
}

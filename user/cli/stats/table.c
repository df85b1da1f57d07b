// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce stats, for people. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/stats/stats.h"
#include "cli/text.h"
#include "wire/packet.h"

#define ROW "%-7s %-7s %-4s %-5s %-*s %9s %9s %7s %7s %7s %6s %6s  %s\n"

struct cell {
	char text[80];
};

/* Exact up to 9999, and then to three digits. */
static struct cell scaled(double value, const char *space, const char *unit)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	struct cell cell;
	size_t i = 0;

	for (; value >= (i || *unit ? 999.5 : 10000) && i + 1 < ARRAY_SIZE(prefixes); i++)
		value /= 1000;
	snprintf(cell.text, sizeof(cell.text), "%.*f%s%s%s",
		 !i || value >= 99.95 ? 0
		 : value >= 9.995     ? 1
				      : 2,
		 value, space, prefixes[i], unit);
	return cell;
}

static struct cell count(uint64_t value)
{
	return scaled(value, "", "");
}

static struct cell rate(uint64_t bytes, uint64_t earlier, uint64_t interval)
{
	return scaled(bytes > earlier ? (bytes - earlier) * 8.0 * SEC / interval : 0, " ", "b/s");
}

static struct cell peer(const struct xroce_qp_proto *proto)
{
	struct cell cell = { "-" };

	if (proto->peer[0])
		snprintf(cell.text, sizeof(cell.text), "%.47s QP %u", proto->peer, proto->peer_qpn);
	return cell;
}

static void print_qp(const struct xroce_qp_info *qp, const struct xroce_qp_info *earlier,
		     uint64_t interval, int peer_width)
{
	const struct xroce_qp_proto *proto = &qp->proto;
	const struct xroce_qp_stats *stats = &qp->stats;
	const char *type = service_name(qp->service), *state = qp_state_name(proto->state);
	char qpn[16], device[16], process[96];

	snprintf(qpn, sizeof(qpn), "%u", proto->qpn);
	snprintf(device, sizeof(device), "xroce%u", qp->device);
	snprintf(process, sizeof(process), "%u %s", proto->pid, name_format(qp->comm).text);
	if (qp->hidden) {
		printf(ROW, qpn, device, type, state, peer_width, "-", "-", "-", "-", "-", "-", "-",
		       "-", "(another user's)");
		return;
	}
	printf(ROW, qpn, device, type, state, peer_width, peer(proto).text,
	       rate(proto->tx_bytes, earlier ? earlier->proto.tx_bytes : 0, interval).text,
	       rate(stats->rx_bytes, earlier ? earlier->stats.rx_bytes : 0, interval).text,
	       count(proto->tx_packets).text, count(stats->rx_packets).text,
	       count(proto->retransmissions).text,
	       count(proto->rnr_naks_sent + proto->rnr_naks_received).text,
	       count(stats->icrc_errors + stats->bth_errors + stats->pkey_errors +
		     stats->source_errors + proto->rx_discards + proto->completion_errors)
		       .text,
	       process);
}

static void print_qps(const struct snapshot *now, const struct snapshot *earlier)
{
	size_t width = strlen("PEER");

	for (size_t i = 0; i < now->qp_count; i++)
		width = max(width, strlen(peer(&now->qps[i].proto).text));
	printf(ROW, "QP", "DEVICE", "TYPE", "STATE", (int)width, "PEER", "TX", "RX", "TX-PKTS",
	       "RX-PKTS", "RETRANS", "RNR", "ERRORS", "PROCESS");
	for (size_t i = 0; i < now->qp_count; i++)
		print_qp(&now->qps[i],
			 bsearch(&now->qps[i], earlier->qps, earlier->qp_count,
				 sizeof(*earlier->qps), snapshot_compare_qps),
			 now->time - earlier->time, width);
}

static bool print_drop(const char *name, uint64_t frames, bool after_another)
{
	if (frames)
		printf("%s %" PRIu64 " %s", after_another ? "," : "", frames, name);
	return frames || after_another;
}

static void print_device(const struct xroce_device_info *device, const struct snapshot *now,
			 const struct snapshot *earlier)
{
	const struct xroce_device_totals *totals = &now->totals.devices[device->index];
	const struct xroce_device_totals *before = &earlier->totals.devices[device->index];
	uint64_t interval = now->time - earlier->time;
	bool any = false;

	printf("%.16s on %.16s: port %s, path MTU %u\n", device->name, device->ifname,
	       device->active ? "active" : "down", device->active_mtu);
	printf("  sent      %s in %s packets, now %s\n", scaled(totals->tx_bytes, " ", "B").text,
	       count(totals->tx_packets).text,
	       rate(totals->tx_bytes, before->tx_bytes, interval).text);
	printf("  received  %s in %s packets, now %s\n", scaled(totals->rx_bytes, " ", "B").text,
	       count(totals->rx_packets).text,
	       rate(totals->rx_bytes, before->rx_bytes, interval).text);
	fputs("  dropped  ", stdout);
	for (int reason = 0; reason < XROCE_DROP_REASONS; reason++)
		any = print_drop(drop_reason_name(reason), device->drops[reason], any);
	any = print_drop("strays", totals->strays, any);
	any = print_drop("rx_overruns", totals->rx_overruns, any);
	any = print_drop("tx_drops", totals->tx_drops, any);
	puts(any ? "" : " nothing");
}

void stats_log_traffic(uint64_t packets, uint64_t bytes, uint64_t injected_drops)
{
	char drops[64] = "";

	if (injected_drops)
		snprintf(drops, sizeof(drops), "; injected faults dropped %" PRIu64,
			 injected_drops);
	if (packets)
		log_line("RDMA sent %s in %" PRIu64 " packet%s%s", scaled(bytes, " ", "B").text,
			 packets, packets == 1 ? "" : "s", drops);
	else
		log_line("RDMA sent no packets%s", drops);
}

void stats_print_table(const struct snapshot *now, const struct snapshot *earlier)
{
	for (size_t i = 0; i < now->device_count; i++)
		print_device(&now->devices[i], now, earlier);
	if (now->totals.mailbox_overflows)
		printf("xroced dropped %" PRIu64
		       " frames between its threads (mailbox_overflows)\n",
		       (uint64_t)now->totals.mailbox_overflows);
#define PRINT(name, meaning)  \
	if (now->totals.name) \
		printf(meaning ": %" PRIu64 " (" #name ")\n", (uint64_t)now->totals.name);
	XROCE_DAEMON_COUNTERS(PRINT)
#undef PRINT
	putchar('\n');
	if (now->qp_count)
		print_qps(now, earlier);
	else
		puts("There are no QPs.");
}

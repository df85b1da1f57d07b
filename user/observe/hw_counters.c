// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/hw_counters.h"

#include <stdio.h>

#include "core/sysfs.h"

#define HW_COUNTERS "hw_counters/"
#define LIFESPAN    HW_COUNTERS "lifespan"

static void write_device(int root, struct port_observer *state)
{
	const struct xroce_device_totals *totals = &state->totals;
	__u64 drops[XROCE_DROP_REASONS];

	port_read_drops(state->port, drops);

	const struct counter_file files[] = {
		{ LIFESPAN, PUBLISH_PERIOD / MSEC },

		{ "hw_counters/sent_pkts", totals->tx_packets },
		{ "hw_counters/rcvd_pkts", totals->rx_packets },
		{ "hw_counters/duplicate_request", totals->duplicates },
		{ "hw_counters/out_of_seq_request", totals->out_of_sequence },
		{ "hw_counters/rcvd_rnr_err", totals->rnr_naks_received },
		{ "hw_counters/send_rnr_err", totals->rnr_naks_sent },
		{ "hw_counters/rcvd_seq_err", totals->naks_received },
		{ "hw_counters/retry_exceeded_err", totals->retries_exceeded },
		{ "hw_counters/retry_rnr_exceeded_err", totals->rnr_retries_exceeded },
		{ "hw_counters/completer_retry_err", totals->timeouts + totals->naks_received },
		{ "hw_counters/send_err", totals->tx_drops },
		{ "hw_counters/link_downed", totals->link_downs },
		{ "hw_counters/sent_bytes", totals->tx_bytes },
		{ "hw_counters/rcvd_bytes", totals->rx_bytes },

		{ "hw_counters/out_of_sequence", totals->out_of_sequence },
		{ "hw_counters/out_of_buffer", totals->rnr_naks_sent },
		{ "hw_counters/packet_seq_err", totals->naks_received },
		{ "hw_counters/rnr_nak_retry_err", totals->rnr_naks_received },
		{ "hw_counters/local_ack_timeout_err", totals->timeouts },
		{ "hw_counters/roce_adp_retrans", totals->probes },
		{ "hw_counters/np_ecn_marked_roce_packets", totals->ecn_marks },
		{ "hw_counters/np_cnp_sent", totals->cnps_sent },
		{ "hw_counters/rp_cnp_handled", totals->cnps_received },
		{ "hw_counters/rx_icrc_errors", drops[XROCE_DROP_ICRC] },

		{ "counters/port_xmit_packets", totals->tx_packets },
		{ "counters/port_rcv_packets", totals->rx_packets },
		{ "counters/port_xmit_data", totals->tx_bytes / 4 },
		{ "counters/port_rcv_data", totals->rx_bytes / 4 },
		{ "counters/port_xmit_discards", totals->tx_drops },
		{ "counters/port_rcv_errors",
		  drops[XROCE_DROP_ICRC] + drops[XROCE_DROP_LENGTH] + drops[XROCE_DROP_VERSION] +
			  drops[XROCE_DROP_OPCODE] + drops[XROCE_DROP_PAD] },
		{ "counters/port_rcv_constraint_errors", drops[XROCE_DROP_PKEY] },
		{ "counters/link_downed", totals->link_downs },
	};

	_Static_assert(ARRAY_SIZE(files) <= ARRAY_SIZE(state->files), "a file has no cache");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (state->files[i].path && state->files[i].value == files[i].value)
			continue;
		state->files[i] = files[i];
		sysfs_write_counter(root, state->port, files[i].path, files[i].value);
	}
}

void hw_counters_write(struct observer *observer)
{
	for (uint32_t i = 0; i < observer->host->net->port_count; i++)
		write_device(observer->sysfs, &observer->ports[i]);
}

size_t hw_counters_list(const struct port_observer *state, struct xroce_hw_counter *counters)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(state->files) && state->files[i].path; i++) {
		const struct counter_file *file = &state->files[i];
		struct xroce_hw_counter *counter = &counters[count];

		if (strncmp(file->path, HW_COUNTERS, strlen(HW_COUNTERS)) != 0 ||
		    !strcmp(file->path, LIFESPAN))
			continue;
		*counter = (struct xroce_hw_counter){ .value = file->value };
		snprintf(counter->name, sizeof(counter->name), "%s",
			 file->path + strlen(HW_COUNTERS));
		count++;
	}
	return count;
}

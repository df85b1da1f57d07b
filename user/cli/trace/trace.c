// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce trace: the QPs' histories as one timeline, and then their events as they happen. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/tap.h"
#include "cli/text.h"
#include "cli/trace/event.h"

struct past_event {
	struct xroce_record record;
	size_t order;
	char *text;
};

static int by_time(const void *left, const void *right)
{
	const struct past_event *a = left, *b = right;

	if (a->record.time != b->record.time)
		return a->record.time < b->record.time ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static void *need(void *memory)
{
	if (memory)
		return memory;
	log_line("out of memory");
	exit(EXIT_FAILURE);
}

/* Returns whether the timeline ends with a QP's destruction. */
static bool print_histories(struct tap *tap)
{
	struct past_event *events =
		need(calloc(tap->shared->size / sizeof(struct xroce_record), sizeof(*events)));
	struct tap_record record = { 0 };
	size_t count = 0;
	bool destroyed;

	for (; tap_read(tap, &record) && record.head.kind != XROCE_RECORD_LIVE; count++)
		events[count] =
			(struct past_event){ record.head, count, need(strdup(record.tail)) };
	qsort(events, count, sizeof(*events), by_time);
	for (size_t i = 0; i < count; i++) {
		event_print(&events[i].record, events[i].text, tap->epoch);
		free(events[i].text);
	}
	if (record.head.event.a)
		printf("-- the histories of %u more QPs did not fit; ask with --qp --\n",
		       record.head.event.a);
	destroyed = count && events[count - 1].record.kind == XROCE_RECORD_DESTROYED;
	free(events);
	return destroyed;
}

static void report_loss(uint64_t lost, uint64_t *reported)
{
	if (lost <= *reported)
		return;
	printf("-- %" PRIu64 " events lost: they came faster than they were read --\n",
	       lost - *reported);
	*reported = lost;
}

static void follow(struct tap *tap, uint32_t qpn)
{
	struct tap_record record;
	uint64_t reported = 0;

	puts("-- live --");
	do {
		/* Read first: whatever it counts was lost no later than the records that follow. */
		uint64_t lost = tap_lost(tap);

		while (tap_read(tap, &record)) {
			report_loss(record.head.lost, &reported);
			event_print(&record.head, record.tail, tap->epoch);
			if (qpn && record.head.kind == XROCE_RECORD_DESTROYED)
				return;
		}
		report_loss(lost, &reported);
	} while (!fflush(stdout) && tap_wait(tap));
	report_loss(tap_lost(tap), &reported);
	if (tap->daemon_gone)
		puts("-- xroced has gone --");
}

static int trace_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "qp", required_argument, NULL, 'q' },
		{ "history", no_argument, NULL, 'H' },
		{ "all", no_argument, NULL, 'a' },
		{ 0 },
	};
	bool history_only = false, destroyed;
	enum xroce_request_op op = XROCE_OPEN_TRACE;
	uint32_t qpn = 0;
	struct tap tap;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 'H')
			history_only = true;
		else if (option == 'a')
			op = XROCE_OPEN_FULL_TRACE;
		else if (option != 'q')
			return usage_error(NULL);
		else if (!parse_qpn(optarg, &qpn))
			return EXIT_USAGE;
	}
	if (optind < argc)
		return usage_error("unexpected argument: %s; a QP is named with --qp",
				   argv[optind]);
	if (!tap_open(&tap, op, qpn))
		return EXIT_FAILURE;
	destroyed = print_histories(&tap);
	if (!history_only && !(qpn && destroyed))
		follow(&tap, qpn);
	tap_close(&tap);
	return EXIT_SUCCESS;
}

const struct subcommand trace_command = {
	.name = "trace",
	.arguments = "[--qp QPN] [--history] [--all]",
	.summary = "Show what QPs have just done, and then follow them",
	.help = "  --qp QPN   only this QP, until it is destroyed\n"
		"  --history  print what has been kept, and exit\n"
		"  --all      include the last 16 QPs that were destroyed in good health\n\n"
		"Every QP keeps its last 64 events, up to its error if it has had one. A send is traced when\n"
		"the daemon fetches it, and a receive when a message takes it, not when they are posted.\n"
		"Only root sees other users' QPs.\n",
	.main = trace_main,
};

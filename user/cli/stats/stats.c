// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce stats: read the daemon's counters, once or for ever. */
#include "cli/stats/stats.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/timer.h"
#include "cli/cli.h"

/* Between the two readings that give a single table its rates. */
#define RATE_INTERVAL (250 * MSEC)
#define CLEAR_SCREEN  "\033[H\033[2J"

enum format {
	TABLE,
	JSON,
	PROMETHEUS
};

static void pause_for(uint64_t interval)
{
	nanosleep(&(struct timespec){ interval / SEC, interval % SEC }, NULL);
}

static bool show(int sock, enum format format, uint64_t period, struct snapshot pair[2])
{
	if (format == TABLE) {
		if (!snapshot_read(sock, &pair[1]))
			return false;
		pause_for(RATE_INTERVAL);
	}
	for (uint64_t round = 0; snapshot_read(sock, &pair[round % 2]); round++) {
		if (format == TABLE && period)
			fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : round ? "\n" : "", stdout);
		if (format == TABLE)
			stats_print_table(&pair[round % 2], &pair[(round + 1) % 2]);
		else if (format == JSON)
			stats_print_json(&pair[round % 2], period);
		else
			stats_print_prometheus(&pair[round % 2]);
		if (!period || fflush(stdout))
			return true;
		pause_for(period);
	}
	return false;
}

static bool parse_period(const char *text, uint64_t *period)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= 0.1 && seconds <= 86400))
		return false;
	*period = seconds * SEC;
	return true;
}

static int stats_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "watch", optional_argument, NULL, 'w' },
		{ "json", no_argument, NULL, JSON },
		{ "prometheus", no_argument, NULL, PROMETHEUS },
		{ 0 },
	};
	static struct snapshot pair[2];
	enum format format = TABLE;
	uint64_t period = 0;
	struct rpc rpc;
	int option;
	bool shown;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == '?')
			return usage_error(NULL);
		if (option == 'w' && !parse_period(optarg ?: "1", &period))
			return usage_error("--watch takes 0.1 to 86400 seconds, not %s", optarg);
		if (option != 'w' && format != TABLE && format != (enum format)option)
			return usage_error("choose either --json or --prometheus");
		if (option != 'w')
			format = option;
	}
	if (optind < argc)
		return usage_error("unexpected argument: %s", argv[optind]);
	if (period && format == PROMETHEUS)
		return usage_error("--prometheus prints one scrape, so it cannot --watch");
	if (!cli_connect(&rpc))
		return EXIT_FAILURE;
	shown = show(rpc.sock, format, period, pair);
	rpc_close(&rpc);
	free(pair[0].qps);
	free(pair[1].qps);
	return shown ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct subcommand stats_command = {
	.name = "stats",
	.arguments = "[--watch[=SECONDS]] [--json | --prometheus]",
	.summary = "Show the devices' and QPs' counters",
	.help = "  --watch[=SECONDS]  repeat, by default every second; JSON is then one object a line\n"
		"  --json             every counter, as JSON\n"
		"  --prometheus       every counter, in Prometheus's text format\n\n"
		"Of other users' QPs, only root sees more than the number, device, type and state.\n",
	.main = stats_main,
};

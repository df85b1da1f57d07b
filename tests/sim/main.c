// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "tests/sim/sim.h"

static const char usage[] =
	"usage: xroce-sim [-t] [-s FIRST_SEED] [-n SEEDS | -d SECONDS]   random runs\n"
	"       xroce-sim [-t] SCENARIO...                               those that -l lists\n"
	"-t traces every packet and completion.\n";

static const struct scenario *const scenarios[] = { recovery_scenarios, sharing_scenarios,
						    timing_scenarios,	congestion_scenarios,
						    hardware_scenarios, reading_scenarios };
static const char *program;

void sim_fail(const char *file, int line, const char *condition)
{
	for (uint32_t i = 0; i < sim.endpoint_count; i++) {
		const struct endpoint *ep = &sim.endpoints[i];

		printf("QP %u, %s in %s: %u of %u sends and %u of %u receives complete. %s\n",
		       qp_number(&ep->qp), service_name(ep->qp.config.service),
		       qp_state_name(ep->qp.attr.state), ep->completed, ep->posted,
		       ep->recv_completed, ep->recv_posted, ep->qp.failure);
	}
	printf("%s:%d: at %.3f us, this does not hold: %s\n", file, line, sim.now / 1e3, condition);
	if (sim.scenario)
		printf("To replay: %s -t %s\n", program, sim.scenario);
	else
		printf("To replay: %s -t -s %" PRIu64 " -n 1\n", program, sim.seed);
	fflush(stdout);
	_Exit(1);
}

/* With no name, list them all. */
static bool run_scenario(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		for (const struct scenario *scenario = scenarios[i]; scenario->name; scenario++) {
			if (!name) {
				puts(scenario->name);
			} else if (!strcmp(name, scenario->name)) {
				sim.scenario = name;
				scenario->run();
				return true;
			}
		}
	}
	return !name;
}

static void run_seeds(uint64_t first, uint64_t count, uint64_t deadline)
{
	uint64_t done = 0;

	while (done < count && clock_now() < deadline)
		random_run(first + done++);
	printf("seeds %" PRIu64 " from %" PRIu64 "\ndigest %016" PRIx64 "\n", done, first,
	       sim.digest);
#define PRINT(name, meaning) printf(#name " %" PRIu64 "\n", (uint64_t)sim.totals.name);
	XROCE_QP_COUNTERS(PRINT)
#undef PRINT
#define PRINT(name, meaning) printf(#name " %" PRIu64 "\n", (uint64_t)sim.name);
	SIM_COUNTERS(PRINT)
#undef PRINT
}

int main(int argc, char **argv)
{
	uint64_t first = 0, count = 1000, deadline = NEVER;
	int option;

	program = argv[0];
	while ((option = getopt(argc, argv, "s:n:d:tl")) != -1) {
		switch (option) {
		case 's':
			first = strtoull(optarg, NULL, 0);
			break;
		case 'n':
			count = strtoull(optarg, NULL, 0);
			break;
		case 'd':
			deadline = clock_now() + strtoull(optarg, NULL, 0) * SEC;
			count = UINT64_MAX;
			break;
		case 't':
			sim.tracing = true;
			break;
		case 'l':
			return !run_scenario(NULL);
		default:
			fputs(usage, stderr);
			return 2;
		}
	}
	log_quiet = true;
	if (optind == argc)
		run_seeds(first, count, deadline);
	for (; optind < argc; optind++) {
		if (!run_scenario(argv[optind])) {
			log_quiet = false;
			log_line("there is no scenario %s; -l lists them", argv[optind]);
			return 2;
		}
	}
	return 0;
}

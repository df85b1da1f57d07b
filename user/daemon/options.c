// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/options.h"

#include <ctype.h>
#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fault_options.h"
#include "base/log.h"
#include "base/quantity.h"

#define EXIT_USAGE 2

#define usage_error(...)               \
	do {                           \
		log_line(__VA_ARGS__); \
		exit(EXIT_USAGE);      \
	} while (0)

static const char help[] =
	"usage: xroced [OPTION]... IFACE...\n"
	"Serve each interface as a verbs device (xroce0, xroce1, ...) in this network namespace.\n"
	"\n"
	"  --link xdp|udp         how packets leave and arrive (default: XDP if it is permitted)\n"
	"  --mode native|generic  the XDP mode (default: the faster one for the device)\n"
	"  --no-batch             send every packet by itself, without segmentation offload\n"
	"  --workers N            threads that run QPs (default: 1)\n"
	"  --cpus LIST            pin the workers to these CPUs, as in 2,4-6\n"
	"  --busy-poll            never sleep, and poll the driver; takes a core for each worker\n"
	"  --icrc-xdp-max BYTES   check the ICRC of longer frames in the daemon, not in XDP\n"
	"  --rx-ring N            receive buffers for each queue, a power of two (default: 2048)\n"
	"  --tos N                the type of service of rdma_cm ids that set none (default: 0)\n"
	"  --group NAME           let only root and this group use the devices\n"
	"  --private              serve this host alone, without privilege; see xroce run --private\n"
	"  --ready-fd FD          write a byte to FD when ready\n"
	"  --help, --version\n"
	"\n"
	"Faults to inject from the start, as `xroce fault` does later:\n" FAULT_OPTIONS_HELP;

static uint64_t option_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
	uint64_t value;

	if (!parse_number(text, least, most, &value))
		usage_error("--%s needs a number from %ju to %ju, not '%s'", option,
			    (uintmax_t)least, (uintmax_t)most, text);
	return value;
}

static void parse_cpus(struct options *options, char *list)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	options->cpu_count = 0;
	for (char *range; (range = strsep(&list, ","));) {
		uint64_t first = option_number("cpus", strsep(&range, "-"), 0, CPU_SETSIZE - 1);
		uint64_t last =
			range ? option_number("cpus", range, first, CPU_SETSIZE - 1) : first;

		for (uint64_t cpu = first; cpu <= last && options->cpu_count < HOST_MAX_WORKERS;
		     cpu++) {
			if (!CPU_ISSET(cpu, &allowed))
				usage_error("--cpus: this process may not run on CPU %ju",
					    (uintmax_t)cpu);
			options->cpus[options->cpu_count++] = cpu;
		}
	}
}

static void parse_group(struct options *options, const char *name)
{
	const struct group *group = getgrnam(name);

	if (!group && !isdigit(*name))
		usage_error("--group: there is no group '%s'; groupadd creates one", name);
	options->group = name;
	options->gid = group ? group->gr_gid : option_number("group", name, 0, UINT32_MAX - 1);
}

static void parse_fault(struct options *options, int option, const char *text)
{
	const char *problem = fault_option_parse(&options->fault, option, text);

	if (problem)
		usage_error("%s", problem);
}

static enum loader_mode parse_mode(const char *text)
{
	for (enum loader_mode mode = LOADER_MODE_NATIVE; mode <= LOADER_MODE_GENERIC; mode++)
		if (!strcmp(text, loader_mode_name(mode)))
			return mode;
	usage_error("--mode is native or generic, not '%s'", text);
}

static enum xroce_link parse_link(const char *text)
{
	if (strcmp(text, "xdp") != 0 && strcmp(text, "udp") != 0)
		usage_error("--link is xdp or udp, not '%s'", text);
	return *text == 'x' ? XROCE_LINK_XDP : XROCE_LINK_UDP;
}

static void settle_link(struct options *options)
{
	bool needs_xdp = options->mode != LOADER_MODE_AUTO || options->icrc_xdp_max;

	if (options->private && options->link)
		usage_error("--private has no link");
	if (options->link == XROCE_LINK_UDP && needs_xdp)
		usage_error("--mode and --icrc-xdp-max are for the XDP link");
	if (options->private || options->link)
		return;
	options->link = XROCE_LINK_XDP;
	options->link_may_change = !needs_xdp;
}

static void add_interface(struct options *options, const char *name)
{
	int ifindex = if_nametoindex(name);

	if (!ifindex) {
		log_line("%s: no such interface in this network namespace; `ip link` lists them",
			 name);
		exit(EXIT_FAILURE);
	}
	for (uint32_t i = 0; i < options->interface_count; i++)
		if (options->ifindexes[i] == ifindex)
			usage_error("%s is named twice", name);
	if (options->interface_count == XROCE_MAX_DEVICES)
		usage_error("one daemon serves at most %d interfaces", XROCE_MAX_DEVICES);
	options->ifnames[options->interface_count] = name;
	options->ifindexes[options->interface_count++] = ifindex;
}

static void take_option(struct options *options, int letter, const char *name)
{
	switch (letter) {
	case 'k':
		options->link = parse_link(optarg);
		break;
	case 'n':
		options->batch = false;
		break;
	case 'm':
		options->mode = parse_mode(optarg);
		break;
	case 'w':
		options->workers = option_number(name, optarg, 1, HOST_MAX_WORKERS);
		break;
	case 'c':
		parse_cpus(options, optarg);
		break;
	case 'b':
		options->busy_poll = true;
		break;
	case 'i':
		/* 0 means "no limit" to the XDP program, and no frame is shorter than 1. */
		options->icrc_xdp_max = option_number(name, optarg, 0, UINT16_MAX) ?: 1;
		break;
	case 'r':
		options->rx_ring = option_number(name, optarg, RX_RING_MIN, RX_RING_MAX);
		if (options->rx_ring != roundup_pow2(options->rx_ring))
			usage_error("--rx-ring must be a power of two");
		break;
	case 't':
		options->tos = option_number(name, optarg, 0, UINT8_MAX);
		break;
	case 'g':
		parse_group(options, optarg);
		break;
	case FAULT_OPTION_FIRST ... FAULT_OPTION_END - 1:
		parse_fault(options, letter, optarg);
		break;
	case 'p':
		options->private = true;
		break;
	case 'f':
		options->ready_fd = option_number(name, optarg, 0, INT32_MAX);
		break;
	case 'h':
		fputs(help, stdout);
		exit(EXIT_SUCCESS);
	case 'V':
		puts("xroced " XROCE_VERSION);
		exit(EXIT_SUCCESS);
	default:
		usage_error("`xroced --help` lists the options");
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "link", required_argument, NULL, 'k' },
		{ "no-batch", no_argument, NULL, 'n' },
		{ "mode", required_argument, NULL, 'm' },
		{ "workers", required_argument, NULL, 'w' },
		{ "cpus", required_argument, NULL, 'c' },
		{ "busy-poll", no_argument, NULL, 'b' },
		{ "icrc-xdp-max", required_argument, NULL, 'i' },
		{ "rx-ring", required_argument, NULL, 'r' },
		{ "tos", required_argument, NULL, 't' },
		{ "group", required_argument, NULL, 'g' },
		FAULT_OPTIONS,
		{ "private", no_argument, NULL, 'p' },
		{ "ready-fd", required_argument, NULL, 'f' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	int letter, index = 0;

	*options = (struct options){
		.batch = true, .workers = 1, .fault.seed = clock_now(), .ready_fd = -1
	};
	while ((letter = getopt_long(argc, argv, "hV", known, &index)) != -1)
		take_option(options, letter, known[index].name);

	settle_link(options);
	if (options->private && optind < argc)
		usage_error("--private takes no interface");
	if (!options->private && optind == argc)
		usage_error("name an interface, as in `xroced eth0`; `xroced --help` says more");
	while (optind < argc)
		add_interface(options, argv[optind++]);
}

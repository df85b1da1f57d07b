// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* verbs-test: checks a RoCE device, any RoCE device, through libibverbs alone. */
#include <stdio.h>
#include <unistd.h>

#include "test.h"

static const char usage[] =
	"usage: verbs-test [-d DEVICE] [-g GID_INDEX] [-m MTU] [-p PORT] [-c SERVER] [-w] CASE...\n"
	"       verbs-test -l\n"
	"  -l  list the cases; a 'pair' case needs a second process, a 'solo' case does not\n"
	"  -c  be the client of a pair; the server is given the same cases, and no -c\n"
	"  -m  use no path MTU above this\n"
	"  -w  wait for a line of input before closing each connection\n"
	"The exit status is 0 if all passed, 77 if a case cannot run here, and otherwise 1.\n";

struct options {
	const char *device, *server, *port;
	int mtu;
};

struct device dev = { .gid_index = 1 };
bool active;

static struct test_case *cases, **last_case = &cases;

void register_case(struct test_case *test)
{
	*last_case = test;
	last_case = &test->next;
}

static const struct test_case *find_case(const char *name)
{
	for (const struct test_case *test = cases; test; test = test->next)
		if (!strcmp(test->name, name))
			return test;
	fail("there is no case named %s", name);
}

static struct ibv_context *open_named(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	check(list);
	for (struct ibv_device **device = list; *device && !context; device++)
		if (!name || !strcmp(ibv_get_device_name(*device), name))
			context = ibv_open_device(*device);
	ibv_free_device_list(list);
	return context;
}

static void open_device(const struct options *options)
{
	struct ibv_port_attr port;
	enum ibv_mtu peer_mtu;

	check(dev.context = open_named(options->device));
	check_ok(ibv_query_port(dev.context, 1, &port));
	check_ok(ibv_query_device(dev.context, &dev.attr));
	check_ok(ibv_query_gid(dev.context, 1, dev.gid_index, &dev.gid));
	check(dev.pd = ibv_alloc_pd(dev.context));

	dev.mtu = port.active_mtu;
	while (dev.mtu > IBV_MTU_256 && 128 << dev.mtu > options->mtu)
		dev.mtu--;
	peer_mtu = exchange_one(dev.mtu);
	if (peer_mtu < dev.mtu)
		dev.mtu = peer_mtu;

	dev.xroce = !strncmp(ibv_get_device_name(dev.context->device), "xroce", 5);
	dev.xroce &= exchange_one(dev.xroce);
}

static void run_case(const struct test_case *test, const struct options *options)
{
	step("%s", test->name);
	active = test->solo || options->server;
	peer_set_alone(test->solo);
	if (!test->solo && !peer_is_open())
		peer_open(options->server, options->port);
	open_device(options);
	test->run();
	barrier();
	check_ok(ibv_dealloc_pd(dev.pd));
	check_ok(ibv_close_device(dev.context));
	printf("ok %s\n", test->name);
}

int main(int argc, char **argv)
{
	struct options options = { .port = "18600", .mtu = 4096 };
	int option;

	setlinebuf(stdout);
	while ((option = getopt(argc, argv, "c:d:g:lm:p:w")) != -1) {
		switch (option) {
		case 'c':
			options.server = optarg;
			break;
		case 'd':
			options.device = optarg;
			break;
		case 'g':
			dev.gid_index = atoi(optarg);
			break;
		case 'l':
			for (const struct test_case *test = cases; test; test = test->next)
				printf("%s %s\n", test->name, test->solo ? "solo" : "pair");
			return EXIT_SUCCESS;
		case 'm':
			options.mtu = atoi(optarg);
			break;
		case 'p':
			options.port = optarg;
			break;
		case 'w':
			dev.pause = true;
			break;
		default:
			optind = argc;
		}
	}
	if (optind == argc) {
		fputs(usage, stderr);
		return EXIT_FAILURE;
	}
	while (optind < argc)
		run_case(find_case(argv[optind++]), &options);
	return EXIT_SUCCESS;
}

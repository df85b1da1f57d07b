// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* One side of a pair of processes that run random verbs sessions and check the results. */
#include <getopt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "session.h"

#define EXIT_USAGE     2
#define EXIT_PEER_GONE 3
#define MAX_THREADS    16

struct thread {
	pthread_t id;
	const struct client *client;
	struct peer peer;
	uint64_t random;
};

static __attribute__((noreturn)) void usage(void)
{
	fputs("usage: torture-client --side 0|1 --seed N --seconds S [OPTION]... FD...\n"
	      "Each FD is a stream socket to a thread of the other side.\n"
	      "  --profile mixed|bulk|many|flood\n"
	      "  --same-host    the peer is on this host\n"
	      "  --slow-memory  hold mmap_lock for 5 to 50 ms now and then\n",
	      stderr);
	exit(EXIT_USAGE);
}

static uint64_t parse_number(const char *text)
{
	char *end;
	uint64_t number = strtoull(text, &end, 10);

	if (end == text || *end)
		usage();
	return number;
}

static enum profile parse_profile(const char *name)
{
	for (enum profile profile = 0; profile < PROFILES; profile++)
		if (!strcmp(name, profile_names[profile]))
			return profile;
	usage();
}

static void parse_options(struct client *client, int argc, char **argv)
{
	static const struct option known[] = {
		{ "side", required_argument, NULL, 'i' },
		{ "seed", required_argument, NULL, 's' },
		{ "seconds", required_argument, NULL, 't' },
		{ "profile", required_argument, NULL, 'p' },
		{ "same-host", no_argument, NULL, 'h' },
		{ "slow-memory", no_argument, NULL, 'm' },
		{ 0 },
	};

	for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
		if (letter == 'i')
			client->side = parse_number(optarg);
		else if (letter == 's')
			client->seed = parse_number(optarg);
		else if (letter == 't')
			client->deadline = now() + parse_number(optarg) * SEC;
		else if (letter == 'p')
			client->profile = parse_profile(optarg);
		else if (letter == 'h')
			client->same_host = true;
		else if (letter == 'm')
			client->slow_memory = true;
		else
			usage();
	}
	if (client->side > 1 || optind == argc || argc - optind > MAX_THREADS)
		usage();
}

struct ibv_pd *device_open(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;
	struct ibv_pd *pd;

	check(devices && devices[0]);
	check(context = ibv_open_device(devices[0]));
	ibv_free_device_list(devices);
	check(pd = ibv_alloc_pd(context));
	return pd;
}

void device_close(struct ibv_pd *pd)
{
	struct ibv_context *context = pd->context;

	check_ok(ibv_dealloc_pd(pd));
	check_ok(ibv_close_device(context));
}

static void *run_sessions(void *arg)
{
	struct thread *thread = arg;
	struct memory mem = { 0 };

	do
		session_run(thread->client, &thread->peer, &mem, prng_next(&thread->random));
	while (session_has_time(thread->client, &thread->peer));
	memory_free(&mem);
	return NULL;
}

/* Returns whether the peer was there to the end. */
static bool run_threads(struct client *client, char **fds, int count)
{
	struct thread threads[MAX_THREADS];
	uint64_t random = client->seed;
	bool peer_gone = false;

	for (int i = 0; i < count; i++) {
		threads[i] = (struct thread){ .client = client,
					      .peer.fd = parse_number(fds[i]),
					      .random = prng_next(&random) };
		check_ok(pthread_create(&threads[i].id, NULL, run_sessions, &threads[i]));
	}
	for (int i = 0; i < count; i++) {
		check_ok(pthread_join(threads[i].id, NULL));
		peer_gone |= threads[i].peer.gone;
	}
	return !peer_gone;
}

int main(int argc, char **argv)
{
	struct client client = { 0 };
	pthread_t churner, holder = 0;
	struct ibv_port_attr port;
	bool finished;

	setlinebuf(stdout);
	parse_options(&client, argc, argv);
	report_activity("the main thread");
	client.pd = device_open();
	check_ok(ibv_query_port(client.pd->context, 1, &port));
	client.max_mtu = port.active_mtu;
	puts("started");

	check_ok(pthread_create(&churner, NULL, churn_objects, &client));
	if (client.slow_memory)
		check_ok(pthread_create(&holder, NULL, hold_mmap_lock, &client));
	finished = run_threads(&client, argv + optind, argc - optind);
	__atomic_store_n(&client.done, true, __ATOMIC_RELAXED);
	check_ok(pthread_join(churner, NULL));
	if (client.slow_memory)
		check_ok(pthread_join(holder, NULL));

	device_close(client.pd);
	tally_print();
	return finished ? EXIT_SUCCESS : EXIT_PEER_GONE;
}

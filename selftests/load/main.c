// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Opening the device, and reading commands. */
#include <sys/mman.h>

#include "load.h"

struct device dev;

static char *arguments;

const char *next_word(void)
{
	const char *word = strsep(&arguments, " \n");

	if (!word || !*word)
		errx(EXIT_FAILURE, "an argument is missing");
	return word;
}

uint64_t next_number(void)
{
	const char *word = next_word();
	char *end;
	uint64_t number = strtoull(word, &end, 10);

	if (*end)
		errx(EXIT_FAILURE, "'%s' is not a number", word);
	return number;
}

void *map_anonymous(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED);
	return memory;
}

static void open_device(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	uint64_t *words = map_anonymous(REGION_SIZE), seed = 0;
	struct ibv_comp_channel *channel;

	must(devices && *devices);
	dev.context = ibv_open_device(*devices);
	must(dev.context);
	ibv_free_device_list(devices);
	dev.pd = ibv_alloc_pd(dev.context);
	channel = ibv_create_comp_channel(dev.context);
	must(dev.pd && channel);
	for (size_t i = 0; i < REGION_SIZE / sizeof(*words); i++)
		words[i] = prng_next(&seed);
	dev.cq = ibv_create_cq(dev.context, MAX_QPS, NULL, channel, 0);
	dev.region = ibv_reg_mr(dev.pd, words, REGION_SIZE, FULL_ACCESS);
	must(dev.cq && dev.region);
}

static void show_region(void)
{
	printf("%ju %u", (uintmax_t)(uintptr_t)dev.region->addr, dev.region->rkey);
}

static void perform(const char *name)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} commands[] = {
		{ .name = "region", .run = show_region },
		{ .name = "create", .run = qps_create },
		{ .name = "connect", .run = qps_connect },
		{ .name = "start", .run = traffic_start },
		{ .name = "report", .run = traffic_report },
		{ .name = "wait", .run = traffic_wait },
		{ .name = "stop", .run = traffic_stop },
		{ .name = "register", .run = memory_register },
		{ .name = "fork", .run = memory_fork },
		{ .name = "cost", .run = cost_measure },
		{ .name = "serve", .run = cm_serve },
		{ .name = "dial", .run = cm_dial },
		{ .name = "count", .run = cm_count },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(name, commands[i].name)) {
			commands[i].run();
			return;
		}
	}
	errx(EXIT_FAILURE, "there is no command '%s'", name);
}

int main(void)
{
	char *line = NULL;
	size_t size = 0;

	open_device();
	while (getline(&line, &size, stdin) > 0) {
		arguments = line;
		perform(next_word());
		must(putchar('\n') != EOF && !fflush(stdout));
	}
	free(line);
	return EXIT_SUCCESS;
}

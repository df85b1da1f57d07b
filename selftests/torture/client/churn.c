// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Threads that disturb the sessions of their own process. */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "random.h"
#include "report.h"

#define MAX_POPULATE (256 * MIB)

static bool is_done(const struct client *client)
{
	return __atomic_load_n(&client->done, __ATOMIC_RELAXED);
}

static void *map(size_t size, int flags)
{
	void *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			  -1, 0);

	check(area != MAP_FAILED);
	return area;
}

static void churn_region(struct ibv_pd *pd, uint64_t *random)
{
	size_t size = random_magnitude(random, MIB);
	void *area = map(size, 0);
	struct ibv_mr *mr = ibv_reg_mr(pd, area, size, IBV_ACCESS_LOCAL_WRITE);

	check(mr);
	check_ok(ibv_dereg_mr(mr));
	check_ok(munmap(area, size));
}

static void churn_queues(struct ibv_pd *pd, uint64_t *random)
{
	struct ibv_srq_init_attr srq = { .attr = { random_magnitude(random, 256), 1, 0 } };
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 16, 0, 1, 1, 0 } };
	struct ibv_qp *qp;

	check(init.send_cq =
		      ibv_create_cq(pd->context, random_magnitude(random, 4096), NULL, NULL, 0));
	init.recv_cq = init.send_cq;
	check(init.srq = ibv_create_srq(pd, &srq));
	check(qp = ibv_create_qp(pd, &init));
	check_ok(ibv_destroy_qp(qp));
	check_ok(ibv_destroy_srq(init.srq));
	check_ok(ibv_destroy_cq(init.send_cq));
}

void *churn_objects(void *arg)
{
	const struct client *client = arg;
	uint64_t random = ~client->seed + client->side;

	report_activity("the thread that creates and destroys objects");
	while (!is_done(client)) {
		if (random_chance(&random, 2))
			device_close(device_open());
		else if (random_chance(&random, 25))
			churn_queues(client->pd, &random);
		else
			churn_region(client->pd, &random);
		tally_add(TALLY_objects_churned, 1);
		/* A mmap() that waits behind a long reader of mmap_lock blocks later readers too.
		 */
		usleep(random_between(&random, 0, client->slow_memory ? 4000 : 40000));
	}
	return NULL;
}

static void fork_and_wait(void)
{
	pid_t child = fork();
	int status;

	check(child >= 0);
	if (!child)
		_exit(0);
	check(waitpid(child, &status, 0) == child && !status);
	tally_add(TALLY_forks, 1);
}

void *hold_mmap_lock(void *arg)
{
	const struct client *client = arg;
	uint64_t random = client->seed * 3 + client->side, bytes_per_ms = MIB;

	report_activity("the thread that holds mmap_lock");
	/* Huge pages would make it quick. */
	check_ok(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	while (!is_done(client)) {
		uint64_t wanted = bytes_per_ms * random_between(&random, 5, 50), start = now();
		size_t size = min(wanted, MAX_POPULATE);
		void *area = map(size, MAP_POPULATE);

		bytes_per_ms = max(size * MSEC / (now() - start), MIB / 4);
		if (random_chance(&random, 30))
			fork_and_wait();
		check_ok(munmap(area, size));
		tally_add(TALLY_mmap_lock_holds, 1);
		usleep(random_between(&random, 20000, 300000));
	}
	return NULL;
}

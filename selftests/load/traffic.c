// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A thread that READs or WRITEs on each connection in turn, and sleeps while it waits. */
#include <poll.h>
#include <pthread.h>

#include "load.h"

/* Room for one outstanding request. Its index is the request's wr_id. */
struct slot {
	uint64_t posted_at;
	uint64_t successes;
	size_t offset; /* in the regions */
};

static enum ibv_wr_opcode opcode;
static size_t length, per_ms;
static uint64_t round_limit, next_post;
static struct slot slots[MAX_QPS];
static size_t slot_count;
static struct ibv_mr *sink; /* `length` bytes for each slot */
static pthread_t thread;

/* Guards the slots and all that follows. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* A ring of the slots that may post. A slot whose request failed never returns to it. */
static size_t idle[MAX_QPS], idle_head, idle_tail;
static size_t outstanding;
static bool stopping;
static uint64_t longest_wait, wrong_reads;
static bool failed[MAX_QPS];
static enum ibv_wc_status first_error;

static uint8_t *sink_of(size_t index)
{
	return (uint8_t *)sink->addr + index * length;
}

static void post(size_t index)
{
	static uint64_t seed;
	const struct connection *connection = &connections[index % connection_count];
	size_t offset = prng_next(&seed) % (REGION_SIZE - length + 1);
	struct ibv_sge sge = { (uintptr_t)dev.region->addr + offset, length, dev.region->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = index,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.wr.rdma = { connection->remote_addr + offset, connection->rkey },
	};

	if (opcode == IBV_WR_RDMA_READ)
		sge = (struct ibv_sge){ (uintptr_t)sink_of(index), length, sink->lkey };
	slots[index].offset = offset;
	slots[index].posted_at = clock_now();
	must_succeed(ibv_post_send(connection->qp, &wr, &bad));
	outstanding++;
}

static void complete(const struct ibv_wc *wc)
{
	struct slot *slot = &slots[wc->wr_id];
	uint64_t wait = clock_now() - slot->posted_at;

	longest_wait = max(longest_wait, wait);
	outstanding--;
	if (wc->status) {
		first_error = first_error ?: wc->status;
		failed[wc->wr_id % connection_count] = true;
		return;
	}
	if (opcode == IBV_WR_RDMA_READ &&
	    memcmp(sink_of(wc->wr_id), (uint8_t *)dev.region->addr + slot->offset, length) != 0)
		wrong_reads++;
	if (++slot->successes != round_limit)
		idle[idle_tail++ % MAX_QPS] = wc->wr_id;
}

static void drain_cq(void)
{
	struct ibv_wc wc;
	int count;

	must_succeed(ibv_req_notify_cq(dev.cq, 0));
	while ((count = ibv_poll_cq(dev.cq, 1, &wc)) > 0)
		complete(&wc);
	must(!count);
}

/* Until a completion event, or the deadline. */
static void sleep_until(uint64_t deadline)
{
	struct pollfd channel = { .fd = dev.cq->channel->fd, .events = POLLIN };
	uint64_t now = clock_now(), left = deadline > now ? deadline - now : 0;
	int ready = ppoll(&channel, 1, &(struct timespec){ left / SEC, left % SEC }, NULL);
	struct ibv_cq *cq;
	void *context;

	must(ready >= 0);
	if (ready) {
		must(!ibv_get_cq_event(dev.cq->channel, &cq, &context));
		ibv_ack_cq_events(cq, 1);
	}
}

static void *run(void *unused)
{
	for (;;) {
		bool done, can_post;

		pthread_mutex_lock(&lock);
		drain_cq();
		if (!stopping && idle_head != idle_tail && clock_now() >= next_post) {
			next_post = per_ms ? clock_now() + MSEC : 0;
			for (size_t n = per_ms ?: slot_count; n && idle_head != idle_tail; n--)
				post(idle[idle_head++ % MAX_QPS]);
		}
		can_post = !stopping && idle_head != idle_tail;
		done = !can_post && !outstanding;
		pthread_mutex_unlock(&lock);
		if (done)
			return NULL;
		sleep_until(can_post ? next_post : clock_now() + SEC);
	}
}

/*
 * read|write LENGTH DEPTH PER_MS ROUNDS START. PER_MS limits the requests of all QPs together, and
 * ROUNDS those of each slot; 0 is no limit. START is a time on CLOCK_MONOTONIC, in ns.
 */
void traffic_start(void)
{
	must(!slot_count);
	opcode = strcmp(next_word(), "read") ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
	length = next_number();
	slot_count = next_number() * connection_count;
	per_ms = next_number();
	round_limit = next_number();
	next_post = next_number();
	must(slot_count && slot_count <= min(MAX_QPS, MAX_DEPTH * connection_count));
	must(length && length <= REGION_SIZE);
	sink = ibv_reg_mr(dev.pd, map_anonymous(slot_count * length), slot_count * length,
			  IBV_ACCESS_LOCAL_WRITE);
	must(sink);
	for (size_t i = 0; i < slot_count; i++)
		idle[idle_tail++] = i;
	must_succeed(pthread_create(&thread, NULL, run, NULL));
}

/*
 * Answers with the fewest successes of any slot, the QPs that have failed, the first status of a
 * failure, the READs that brought wrong bytes, and the longest wait for a completion in ns.
 */
void traffic_report(void)
{
	uint64_t rounds = UINT64_MAX;
	size_t failures = 0;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < slot_count; i++) {
		rounds = min(rounds, slots[i].successes);
		failures += failed[i];
	}
	printf("%ju %zu %d %ju %ju", (uintmax_t)rounds, failures, first_error,
	       (uintmax_t)wrong_reads, (uintmax_t)longest_wait);
	pthread_mutex_unlock(&lock);
}

/* Reports once the last round is over. */
void traffic_wait(void)
{
	must(slot_count);
	must_succeed(pthread_join(thread, NULL));
	traffic_report();
}

void traffic_stop(void)
{
	pthread_mutex_lock(&lock);
	stopping = true;
	pthread_mutex_unlock(&lock);
	traffic_wait();
}

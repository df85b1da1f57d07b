/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The transport runs QPs and does no I/O. It is handed packets and the time, and reaches the
 * network through engine_ops, its consumer through qp_ops (qp.h) and memory through struct memory
 * (dma.h). The daemon and the simulator supply those, and run the same code.
 *
 * An engine holds the QPs of one thread. Its driver repeats:
 *
 *	engine->now = ...;
 *	qp_receive() for each packet, qp_doorbell() for each QP with new work
 *	timers_run(&engine->timers, engine->now);
 *	engine_run(engine);
 *
 * and may sleep until timers_next() once engine_has_work() is false.
 *
 * A call to a struct memory can take long. The driver may then suspend that memory and go on
 * running the engine from another thread, with another struct dma. Once the call has returned and
 * the first thread has the engine again, it sets interrupted: the transport then finishes the
 * packet or the turn in hand, and touches no other memory's QPs. A driver that does this calls
 * dma_flush() between packets for different memories, and after the last packet.
 */
#ifndef XROCE_TRANSPORT_ENGINE_H
#define XROCE_TRANSPORT_ENGINE_H

#include "base/list.h"
#include "base/timer.h"
#include "transport/congestion/peer.h"
#include "transport/dma.h"
#include "wire/packet.h"

/* The most that one QP sends before the next has its turn. */
#define BURST_PACKETS 64
#define BURST_BYTES   (64U << 10)
/* For a QP that has the engine to itself. */
#define BURST_PACKETS_ALONE 256
#define BURST_BYTES_ALONE   DMA_CALL_MAX

struct engine;
struct qp;
struct route;
struct trace_event;

/* Where packets go. The route means nothing to the transport. */
struct path {
	struct flow flow;
	struct route *route;
};

struct engine_ops {
	/* How many packets the QP may hand to transmit now. */
	uint32_t (*room)(struct engine *engine, const struct qp *qp);
	/*
	 * Any may be lost. Their payload is in the engine's dma, and stays valid until
	 * release_payload or the next engine_run().
	 */
	void (*transmit)(struct qp *qp, const struct path *path, const struct packet *packets,
			 uint32_t count);
	void (*release_payload)(struct engine *engine);
};

struct engine {
	const struct engine_ops *ops;
	uint64_t now;
	struct timers timers;

	struct list responders;	 /* QPs that owe their peer a reply */
	struct list requesters;	 /* QPs that may have something to send */
	struct list ready_peers; /* peers whose window would let a waiting requester send */
	bool tx_full;		 /* a QP has found no room in this pass */
	bool requests_first;
	uint32_t round_left;	/* turns until the responders are counted again */
	uint32_t reply_quantum; /* packets in each of those turns */

	/* Nothing pauses the sender on a lossy network, so all QPs share a budget of packets. */
	uint32_t in_flight, max_in_flight;
	uint32_t budget; /* max_in_flight, unless the driver lowers it while other engines send */
	struct list charged; /* QPs that have some of it */
	struct list peers[PEER_BUCKETS];

	/* The burst in hand. It is empty between bursts, and during a call to a memory. */
	struct packet burst[BURST_PACKETS];
	uint32_t burst_len;

	struct dma *dma;
	bool interrupted;

	/* If set, sees every event of every QP. */
	void (*trace)(struct engine *engine, const struct qp *qp, const struct trace_event *event);
};

void engine_init(struct engine *engine, const struct engine_ops *ops, struct dma *dma,
		 uint32_t max_in_flight);

/* Finish merged writes, then give QPs their turns. Returns the number of packets sent. */
uint32_t engine_run(struct engine *engine);

/*
 * Set a memory's QPs aside: they get no turns and no timeouts, and give up their share of the
 * budget. The driver holds back their packets.
 */
void engine_suspend(struct engine *engine, struct memory *mem);
void engine_resume(struct memory *mem);

static inline bool engine_has_budget(const struct engine *engine)
{
	return engine->in_flight < engine->budget;
}

static inline bool engine_has_work(const struct engine *engine)
{
	return !list_empty(&engine->responders) || !list_empty(&engine->requesters) ||
	       (!list_empty(&engine->ready_peers) && engine_has_budget(engine));
}

#endif

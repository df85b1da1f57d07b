// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A run in which the seed chooses the network, the QPs and everything that the programs do. */
#include "tests/sim/sim.h"

#define PAIRS_MAX (SIM_MEMBERS / 2)
/* Only a program's first requests may go to the group, so that no member runs out of receives. */
#define GROUP_REQUESTS 16

struct program {
	struct timer timer;
	struct endpoint *ep;
	uint32_t requests;   /* to post in all */
	uint32_t fault_at;   /* the first request from here on that can go wrong does */
	uint32_t opcodes;    /* a set of positions in the list of opcodes */
	uint32_t size_limit; /* in packets */
	uint64_t pace;
	bool repeats; /* most of its requests are like the one before */
	bool late_receives, drains, aborts, over;
};

static struct program programs[2 * PAIRS_MAX];
static struct timer pause_timer;
static uint32_t pauses_left;

static struct program *program_of(const struct endpoint *ep)
{
	return &programs[ep - sim.endpoints];
}

static bool can_post(const struct endpoint *ep, uint32_t opcode)
{
	if (opcode == IBV_WR_BIND_MW)
		return ep->window_state == WINDOW_FREE;
	if (opcode == IBV_WR_LOCAL_INV)
		return ep->window_state == WINDOW_BOUND;
	return opcode != IBV_WR_SEND_WITH_INV || ep->peer->window_state >= WINDOW_BOUND;
}

static uint32_t choose_opcode(const struct program *program)
{
	/* UD has the first two, and UC the first four. */
	static const uint8_t opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_CMP_AND_SWP,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_ATOMIC_WRITE,
		IBV_WR_BIND_MW,
		IBV_WR_LOCAL_INV,
		IBV_WR_SEND_WITH_INV,
		IBV_WR_RDMA_READ,
		WR_FLUSH,
	};
	const struct endpoint *ep = program->ep;
	uint32_t count = is_reliable(ep)			     ? ARRAY_SIZE(opcodes)
			 : ep->qp.config.service == XROCE_SERVICE_UC ? 4
								     : 2;

	for (int tries = 0; tries < 16; tries++) {
		uint32_t i = below(count);

		if (program->opcodes >> i & 1 && can_post(ep, opcodes[i]))
			return opcodes[i];
	}
	return IBV_WR_SEND;
}

static uint32_t choose_length(const struct program *program)
{
	uint32_t mtu = program->ep->mtu;
	uint32_t length = below(3) ? 0 : below(program->size_limit + 1) * mtu;

	length += below(2) ? one_of(0, 0, 1, 2, 3, 7, 8, 9, mtu - 1, mtu) : below(mtu);
	if (has_srq(program->ep->peer))
		length = min(length, SIM_SRQ_MESSAGE);
	return is_reliable(program->ep) ? length : min(length, unreliable_limit(program->ep));
}

static enum fault choose_fault(const struct endpoint *ep, const struct request *req)
{
	if (!req->length || req->after || req->flags & IBV_SEND_INLINE)
		return FAULT_NONE;
	if (!is_reliable(ep) || below(3) == 0)
		return one_of(FAULT_LKEY, FAULT_LOCAL_UNMAPPED);
	return opcode_is(is_send, req->opcode) ? FAULT_SHORT_RECEIVE
					       : one_of(FAULT_RKEY, FAULT_REMOTE_UNMAPPED);
}

/* Read what a WRITE has just put there, or pass on what a READ has yet to bring. */
static void depend_on_previous(const struct endpoint *ep, struct request *req)
{
	const struct request *previous = &ep->requests[ep->posted - 1];

	if (previous->fault)
		return;
	if (req->opcode == IBV_WR_RDMA_READ && opcode_is(is_write, previous->opcode)) {
		req->after = previous;
	} else if (req->opcode != IBV_WR_RDMA_READ && previous->opcode == IBV_WR_RDMA_READ) {
		req->after = previous;
		req->flags = (req->flags | IBV_SEND_FENCE) & ~IBV_SEND_INLINE;
	}
}

static void choose_data(const struct program *program, struct request *req)
{
	const struct endpoint *ep = program->ep;

	req->length = choose_length(program);
	req->to_group = ep->qp.config.service == XROCE_SERVICE_UD && ep->posted < GROUP_REQUESTS &&
			below(2);
	if (req->to_group)
		req->length = min(req->length, SIM_MIN_MTU);
	req->num_sge = one_of(0, 1, 1, 1, 2, SIM_SGES);
	if (req->opcode != IBV_WR_RDMA_READ && req->length <= SIM_INLINE && below(2))
		req->flags |= IBV_SEND_INLINE;
	if (is_reliable(ep) && ep->posted && below(2))
		depend_on_previous(ep, req);
	if (ep->posted >= program->fault_at && !ep->faulty)
		req->fault = choose_fault(ep, req);
	if (req->fault == FAULT_SHORT_RECEIVE && has_srq(ep->peer))
		req->length += GRH_LEN + SIM_SRQ_MESSAGE;
}

static void choose_flush(const struct program *program, struct request *req)
{
	req->feth.types = one_of(XROCE_FLUSH_GLOBAL, XROCE_FLUSH_PERSISTENT, XROCE_FLUSH_TYPES);
	req->feth.level = below(XROCE_FLUSH_REGION + 1);
	if (program->ep->posted >= program->fault_at && !program->ep->faulty)
		req->fault = req->feth.types & XROCE_FLUSH_PERSISTENT && below(2) ? FAULT_STORAGE
										  : FAULT_RKEY;
}

/* A requester sends such requests in runs. Returns false if the last one cannot be repeated. */
static bool post_again(const struct program *program)
{
	struct endpoint *ep = program->ep;
	const struct request *last = &ep->requests[ep->posted - 1];
	struct request req = { .opcode = last->opcode,
			       .flags = last->flags ^ (below(16) ? 0 : IBV_SEND_SIGNALED),
			       .length = last->length,
			       .num_sge = last->num_sge };

	if (!is_reliable(ep) || last->fault || last->opcode == IBV_WR_SEND_WITH_INV ||
	    !(opcode_is(is_send, req.opcode) || opcode_is(is_write, req.opcode)) || last->after)
		return false;
	if (ep->posted >= program->fault_at && !ep->faulty)
		req.fault = choose_fault(ep, &req);
	if (req.fault == FAULT_SHORT_RECEIVE)
		return false;
	post_send(ep, req);
	return true;
}

static void post_one(const struct program *program)
{
	struct endpoint *ep = program->ep;
	struct request req = { .opcode = choose_opcode(program) };
	bool local = opcode_is(is_local, req.opcode);

	if (program->repeats && ep->posted && below(12) && post_again(program))
		return;
	req.flags = below(2) ? IBV_SEND_SIGNALED : 0;
	req.flags |= below(4) ? 0 : IBV_SEND_SOLICITED;
	/* A READ through the window must be over before the window is. */
	if (req.opcode == IBV_WR_SEND_WITH_INV || !below(16))
		req.flags |= IBV_SEND_FENCE;
	if (req.opcode == IBV_WR_RDMA_READ || !(local || opcode_is(awaits_response, req.opcode)))
		choose_data(program, &req);
	if (req.opcode == WR_FLUSH)
		choose_flush(program, &req);
	if (req.opcode == IBV_WR_ATOMIC_WRITE && ep->posted >= program->fault_at && !ep->faulty)
		req.fault = FAULT_NOT_INLINE;
	if (!local && !opcode_is(is_send, req.opcode) && ep->peer->window_state >= WINDOW_BOUND)
		req.through_window = below(2);
	post_send(ep, req);
}

static void abort_connection(struct endpoint *ep)
{
	if (ep->managed) {
		session_abort(ep);
		return;
	}
	ep->may_fail = ep->peer->may_fail = true;
	endpoint_move(ep, XROCE_QPS_ERR);
}

static void change_state(struct program *program)
{
	struct endpoint *ep = program->ep;
	enum xroce_qp_state state = ep->qp.attr.state;

	if (state == XROCE_QPS_SQE) {
		endpoint_move(ep, XROCE_QPS_RTS);
		ep->send_failed = false;
	} else if (state == XROCE_QPS_SQD && ep->drained && below(2)) {
		endpoint_move(ep, XROCE_QPS_RTS);
	} else if (state == XROCE_QPS_RTS && program->drains && !below(8)) {
		endpoint_move(ep, XROCE_QPS_SQD);
	} else if (program->aborts && !below(16)) {
		abort_connection(ep);
	}
}

static void begin_session(struct endpoint *ep);

/* The end that is the last to close may use both QPs again, and is then the active one. */
static bool is_over(struct program *program)
{
	struct endpoint *ep = program->ep;

	ep->session.finished = ep->posted == program->requests && ep->peer->served == ep->posted &&
			       ep->qp.attr.state != XROCE_QPS_SQD;
	if (!ep->managed)
		return ep->session.finished;
	program->over = ep->session.finished && ep->session.closed;
	if (program->over && program_of(ep->peer)->over && !below(3)) {
		endpoint_reset(ep);
		begin_session(ep);
		return true;
	}
	return program->over;
}

static void act(struct timer *timer)
{
	struct program *program = container_of(timer, struct program, timer);
	struct endpoint *ep = program->ep;
	uint32_t burst = one_of(0, 1, 1, 2, 8, 100), before = ep->posted;
	uint64_t patience;

	if (ep->managed)
		session_step(ep);
	if (ep->managed && !ep->session.open)
		burst = 0;
	for (; burst && ep->posted < program->requests &&
	       ep->posted - ep->completed < ep->qp.config.send_depth;
	     burst--)
		post_one(program);
	post_receives(ep->peer, program->late_receives ? below(4) : SIM_REQUESTS);
	change_state(program);

	if (is_over(program))
		return;
	/* A program with nothing to do looks less often, so that a stall is soon over. */
	patience = ep->posted == before ? min((sim.now - SEC) / 8, 20 * MSEC) : 0;
	check(sim.now < 600 * SEC);
	timer_arm(&sim.timers, timer, sim.now + 1 + below(program->pace + patience));
}

static void start_program(struct endpoint *ep)
{
	struct program *program = program_of(ep);

	*program = (struct program){ .ep = ep, .fault_at = UINT32_MAX };
	program->requests = one_of(0, 3, 10, 30, 30, 100);
	program->opcodes = below(2) ? UINT32_MAX : below(1 << 13);
	program->size_limit = ep->mtu > 512 ? one_of(1, 3, 6) : one_of(1, 4, 12, 80);
	program->pace = one_of(10 * USEC, 100 * USEC, MSEC);
	program->repeats = !below(3);
	program->late_receives = !below(4);
	program->drains = !below(6);
	ep->is_member = ep->qp.config.service == XROCE_SERVICE_UD && below(4);
	timer_init(&program->timer, act);
	timer_arm(&sim.timers, &program->timer, sim.now + below(program->pace));
}

static uint32_t choose_psn(void)
{
	return below(2) ? XROCE_MASK_24 - below(200) : below(XROCE_MASK_24);
}

/* A doomed connection is likely to end in an error of one kind or another. */
static struct qp_attr choose_attributes(bool doomed)
{
	struct qp_attr attr = connection_defaults().attr;

	attr.mtu = one_of(256, 256, 256, 512, 1024, 2048, 4096);
	attr.sq_psn = choose_psn();
	attr.rq_psn = choose_psn();
	attr.max_rd_atomic = attr.max_dest_rd_atomic = one_of(1, 1, 2, 3, 16);
	attr.min_rnr_timer = one_of(8, 12, 16);
	attr.rnr_retry = doomed && !below(4) ? below(7) : 7;
	/* With no timeout, only probes recover; and nothing would notice a failed peer. */
	attr.timeout = doomed || sim.harsh || below(4) ? one_of(13, 14, 18) : 0;
	return attr;
}

static void start_programs(struct endpoint *ep, const struct qp_attr *attr, bool doomed)
{
	struct program *program = program_of(ep);

	ep->may_fail = ep->peer->may_fail = sim.harsh || attr->rnr_retry < 7;
	start_program(ep);
	start_program(ep->peer);
	if (!doomed || attr->rnr_retry < 7)
		return;
	if (below(ep->managed ? 2 : 4))
		program->fault_at = below(program->requests + 1);
	else
		program_of(below(2) ? ep : ep->peer)->aborts = true;
}

static void begin_session(struct endpoint *ep)
{
	bool doomed = !below(3);
	struct qp_attr attr = choose_attributes(doomed);

	attr.max_dest_rd_atomic = one_of(1, 2, 16);
	/* TIMEWAIT lasts one ACK timeout, which must outlast any frame. */
	attr.timeout = one_of(16, 17, 18);
	session_begin(ep, &attr);
	start_programs(ep, &attr, doomed);
}

static void add_pair(bool srqs, bool datagrams)
{
	struct connection connection = connection_defaults();
	uint32_t a = below(sim.host_count), b = below(sim.host_count);
	bool doomed = !below(5);

	connection.service =
		below(4) ? XROCE_SERVICE_RC : one_of(XROCE_SERVICE_UC, XROCE_SERVICE_UD);
	if (datagrams && below(4))
		connection.service = XROCE_SERVICE_UD;
	connection.has_srq[0] = srqs && below(4);
	connection.has_srq[1] = srqs && below(4);
	connection.depth = one_of(1, 4, 16, 128);
	connection.signal_all = below(2);
	connection.attr = choose_attributes(doomed);
	if (connection.service == XROCE_SERVICE_RC && !below(3))
		begin_session(endpoint_pair(a, b, &connection));
	else
		start_programs(endpoint_connect(a, b, &connection), &connection.attr, doomed);
}

static void pause_host(struct timer *timer)
{
	struct host *host = &sim.hosts[below(sim.host_count)];

	if (below(2))
		host->busy_until = sim.now + below(30 * MSEC);
	else
		host_suspend_memory(host, below(30 * MSEC));
	if (--pauses_left)
		timer_arm(&sim.timers, timer, sim.now + below(5 * MSEC));
}

static void spoil_link(struct link *link)
{
	link->loss = one_of(0, 0, 1, 10, 30, 50, 200);
	link->duplication = one_of(0, 0, 10, 200);
	link->holding = one_of(0, 0, 10, 100);
	link->hold_time = one_of(20 * USEC, 500 * USEC, 20 * MSEC);
	link->port_rate = one_of(GBIT / 4, GBIT, 10 * GBIT);
	link->queue_bytes = one_of(0, 0, 16384, 65536);
	link->mark_bytes = one_of(0, 0, 4096, 32768);
	sim.harsh = link->loss > 50;
	sim.in_order = !link->duplication && !link->holding;
	pauses_left = one_of(0, 0, 1, 3);
	timer_init(&pause_timer, pause_host);
	if (pauses_left)
		timer_arm(&sim.timers, &pause_timer, sim.now + below(2 * MSEC));
}

void random_run(uint64_t seed)
{
	static const uint32_t budgets[] = { 512, 512, 64, 8, 1 };
	struct link *link = &sim.link;
	bool srqs, datagrams;

	sim_start(seed, 2 + seed / 2 % 2, budgets[seed % ARRAY_SIZE(budgets)]);
	link->delay = one_of(USEC, 20 * USEC, 300 * USEC);
	link->batch_time = one_of(USEC, 5 * USEC, 40 * USEC);
	link->tx_slots = one_of(1, 3, 20, 256, 256);
	link->credits = !below(4);
	if (below(4))
		spoil_link(link);
	else /* unless a short ring, slowly filled, makes packets late */
		sim.perfect = link->tx_slots > 3 || link->batch_time == USEC;
	srqs = !below(3);
	datagrams = !below(10);
	for (uint32_t pairs = 1 + below(PAIRS_MAX); pairs; pairs--)
		add_pair(srqs, datagrams);
	sim_finish();
}

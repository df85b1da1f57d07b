/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The production transport and connection manager on virtual time. Hosts (host.c) exchange real
 * frames through a switch that misbehaves to order (link.c). Endpoints play the programs: they
 * connect (session.c), post requests (post.c), and judge every completion (model.c) and every
 * access to their memory (memory.c). They may share receives (srq.c) and a group (multicast.c).
 *
 * Everything random comes from sim.random, one draw per statement, so that a seed replays exactly
 * with any compiler on any machine.
 */
#ifndef XROCE_TESTS_SIM_SIM_H
#define XROCE_TESTS_SIM_SIM_H

#include "cm/cm.h"
#include "transport/qp.h"

#define SIM_HOSTS	5
#define SIM_ENDPOINTS	800
#define SIM_REQUESTS	512 /* of one endpoint */
#define SIM_SGES	3
#define SIM_INLINE	300
#define SIM_MESSAGE	(1U << 20)
#define SIM_QKEY	0x11223344
#define SIM_MEMBERS	8 /* only the first endpoints can use multicast */
#define SIM_SRQ_DEPTH	16
#define SIM_SRQ_MESSAGE 8192 /* any receive of an SRQ fits this and a GRH */
#define SIM_GROUP_AH	1
#define SIM_MIN_MTU	256
#define FIRST_QPN	17

#define ACCESS_FLUSH FLUSH_ACCESS(XROCE_FLUSH_TYPES)

#define GBIT UINT64_C(125000000) /* in bytes a second */

/* A piece of a host's memory that belongs to one request. */
struct buffer {
	uint64_t addr;
	uint32_t len;
	bool writable, unmapped;
	const uint8_t *content; /* of the target of a WRITE: all that may be written there */
};

struct receive {
	uint32_t num_sge;
	struct buffer *local[SIM_SGES];
	enum ibv_wc_status status;
};

/* Its program refills it only after a limit event. It is its own protection domain. */
struct srq {
	struct receive ring[SIM_SRQ_DEPTH];
	uint32_t depth, limit;
	uint32_t posted, fetched, completed;
	struct key region;
	struct timer refill;
	uint64_t delay; /* the most from the event to the refill */
};

struct host {
	struct engine engine;
	struct cm cm;
	struct dma dma;
	struct memory memory;
	struct key_table keys;
	struct key region;
	struct srq srq;
	union xroce_gid gid;
	uint8_t *bytes;
	struct buffer *buffers; /* by address */
	uint32_t buffer_count, used;
	uint32_t reads, ranges_read; /* of its memory */

	struct list inbox;
	uint32_t rx_queued;
	uint32_t tx_queued;
	uint64_t tx_free_at, port_free_at; /* its own link, and the switch's port towards it */
	uint64_t busy_until;
	uint32_t idle_batches;
	struct timer resume; /* of its memory */
};

/* A mistake that a request makes on purpose. */
enum fault {
	FAULT_NONE,
	FAULT_LKEY,
	FAULT_LOCAL_UNMAPPED,
	FAULT_RKEY,
	FAULT_REMOTE_UNMAPPED,
	FAULT_SHORT_RECEIVE,
	FAULT_NOT_INLINE,
	FAULT_STORAGE,
	FAULTS,
};

/* The first block is the poster's to fill in. */
struct request {
	uint32_t opcode, flags, length, num_sge;
	enum fault fault;
	bool through_window, to_group;
	struct feth feth;
	const struct request *after; /* move the data that this earlier READ or WRITE has moved */

	const uint8_t *content;
	struct buffer *local[SIM_SGES], *remote;
	uint32_t immediate, rkey;
	uint64_t compare_add, swap, original;
	enum ibv_wc_status status;
	uint64_t completed_at;
	bool persisted; /* a FLUSH has reached the peer's storage */
};

struct connection {
	enum xroce_service service;
	uint32_t depth;
	bool signal_all;
	bool has_srq[2]; /* at each end */
	struct qp_attr attr;
};

/* One end of a connection that the connection manager makes. */
struct session {
	struct cm_id *id, *listener;
	struct qp_attr attr;
	enum {
		SENDS_WHEN_ESTABLISHED,
		SENDS_AFTER_ACCEPTING,
		WAITS_IN_RTR, /* and lets the first data stand in for the RTU */
	} style;

	enum cm_event_type events[4];
	uint32_t heard, handled;
	bool data_arrived;
	bool open;     /* the program may post */
	bool finished; /* and has no more to */
	bool hung_up, closed;
};

struct endpoint {
	struct qp qp;
	struct host *host;
	struct endpoint *peer;
	struct path path;
	uint32_t mtu;
	struct key window;
	bool managed;	/* by the connection manager */
	bool is_member; /* of the multicast group */

	/* The rest starts afresh with each connection. */
	struct session session;
	struct request requests[SIM_REQUESTS];
	uint32_t posted, fetched, completed;
	struct receive receives[SIM_REQUESTS];
	uint32_t recv_posted, recv_fetched, recv_completed;
	uint32_t served;    /* the peer's requests before this have a receive, if they need one */
	uint32_t delivered; /* and those before this have been seen to arrive, or are lost */
	uint32_t persisted; /* and the FLUSHes before this have been made persistent */
	uint32_t heard[SIM_MEMBERS]; /* like delivered, for what each endpoint sends to the group */
	uint32_t datagrams_due;	     /* UC and UD messages that have been sent to it */
	bool found_no_receive;	     /* when it last looked */
	bool took_last_wqe;

	struct buffer *word; /* in the peer's memory, for atomics */
	uint64_t word_value;
	enum {
		WINDOW_FREE,
		WINDOW_CHANGING,
		WINDOW_BOUND,
		WINDOW_IN_USE
	} window_state;

	bool may_fail;	  /* something has been done to it or its peer that could end in an error */
	bool faulty;	  /* by one of its own requests */
	bool early;	  /* it, or its peer, may send before the other end is ready */
	bool send_failed; /* so everything later must be flushed */
	bool drained;
	uint32_t drain_limit; /* in SQD, requests from here on must not complete */
};

struct link {
	uint64_t host_rate, port_rate;
	uint64_t delay, batch_time;
	uint64_t frame_time, write_time; /* more for each frame received, and each 4 KiB written */
	uint32_t tx_slots;
	uint32_t rx_slots; /* 0 for no limit */
	bool rx_marks; /* a receive ring that is filling marks packets, as the XDP link's does */
	uint32_t queue_bytes, mark_bytes;	      /* at a port of the switch; 0 for no limit */
	uint32_t loss, duplication, holding, marking; /* per mille */
	uint64_t hold_time;			      /* the most that a frame is held back */
	bool credits;				      /* ACKs say how many receives are posted */
	/* Sees every packet sent, and may change it. Returns false to lose it. */
	bool (*tap)(struct endpoint *from, struct packet *pkt);
};

/* clang-format off */
#define SIM_COUNTERS(X) \
	X(handshakes, "Connections made by the connection manager") \
	X(handshakes_by_data, "Of those, the ones in which data stood in for the RTU") \
	X(hang_ups, "Disconnections") \
	X(resets, "Pairs of QPs that were used again") \
	X(srq_receives, "Messages received through an SRQ") \
	X(srq_flushes, "Receives of an SRQ that a failing QP held") \
	X(srq_rnr_naks, "RNR NAKs for an empty SRQ") \
	X(srq_limits, "Limit events") \
	X(multicasts, "Datagrams received from the group") \
	X(flushes, "FLUSH requests that succeeded") \
	X(persists, "FLUSH requests that reached storage") \
	X(atomic_writes, "Atomic writes that succeeded")
/* clang-format on */

struct sim {
	const char *scenario; /* or NULL for a random run */
	uint64_t seed, random, now;
	bool tracing;
	uint64_t digest; /* of every frame's headers, and of when it was sent */

	struct link link;
	struct timers timers;
	struct list frames; /* on their way */
	struct host hosts[SIM_HOSTS];
	uint32_t host_count;
	struct endpoint endpoints[SIM_ENDPOINTS];
	uint32_t endpoint_count;

	bool perfect; /* nothing is lost, repeated, reordered or late */
	bool harsh;   /* so much is lost that retries may run out */
	bool in_order;
	uint32_t activity;

	/* Over all runs. */
	struct qp_counters totals;
	SIM_COUNTERS(XROCE_COUNTER_FIELD)
};

extern struct sim sim;

/* main.c */
#define check(condition) ((condition) ? (void)0 : sim_fail(__FILE__, __LINE__, #condition))
_Noreturn void sim_fail(const char *file, int line, const char *condition);

static inline uint64_t below(uint64_t limit)
{
	return prng_next(&sim.random) % limit;
}

static inline bool per_mille(uint32_t rate)
{
	return rate && below(1000) < rate;
}

#define one_of(...) \
	((const uint64_t[]){ __VA_ARGS__ }[below(ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ })))])

/* host.c */
/* Begin a run on a perfect link. */
void sim_start(uint64_t seed, uint32_t hosts, uint32_t max_in_flight);
/* The engine runs on, and packets wait in the inbox. */
void host_suspend_memory(struct host *host, uint64_t duration);
/* Run until the deadline, or with NEVER until nothing is left to happen. */
void sim_run(uint64_t deadline);
/* Run to the end, check that all is done, and take everything down. */
void sim_finish(void);

/* link.c */
extern const struct engine_ops link_ops;
/* to is NULL for every host. */
void link_send(struct host *from, struct host *to, const struct flow *flow,
	       const struct packet *pkt);
/* Hand a host the frames that have arrived. */
void link_deliver(struct host *host);

/* memory.c */
void memory_start(struct host *host);
void memory_allow_ranges(struct host *host, bool allowed);
/* Zeroed. Unless adjacent, there is a gap before it. */
struct buffer *buffer_create(struct host *host, uint32_t len, bool adjacent);
uint8_t *buffer_bytes(const struct host *host, const struct buffer *buffer);
uint64_t buffer_iova(const struct buffer *buffer);
/* SIM_MESSAGE bytes, none of them zero. */
const uint8_t *random_content(void);

/* endpoint.c */
struct connection connection_defaults(void);
/* Two QPs in RESET. Returns the one on host a. */
struct endpoint *endpoint_pair(uint32_t a, uint32_t b, const struct connection *connection);
/* Go up from RESET, INIT or RTR, as far as this state. */
void endpoint_raise(struct endpoint *ep, const struct qp_attr *attr, enum xroce_qp_state state);
/* A pair in RTS, connected by hand. */
struct endpoint *endpoint_connect(uint32_t a, uint32_t b, const struct connection *connection);
/* Take a pair that has finished back to RESET. */
void endpoint_reset(struct endpoint *ep);
void endpoint_move(struct endpoint *ep, enum xroce_qp_state state);
void endpoint_destroy(struct endpoint *ep);

static inline struct endpoint *endpoint_of(struct qp *qp)
{
	return container_of(qp, struct endpoint, qp);
}

static inline bool is_reliable(const struct endpoint *ep)
{
	return ep->qp.config.service == XROCE_SERVICE_RC;
}

static inline bool has_srq(const struct endpoint *ep)
{
	return ep->qp.config.has_srq;
}

/* The predicates of wqe.h, for an opcode. */
#define opcode_is(predicate, op) wqe_##predicate(&(struct send_wqe){ .opcode = (op) })

/* session.c */
void session_start_host(struct host *host);
void session_receive(struct host *host, const struct frame *frame);
/* Have ep, in RESET, connect to its peer. The peer's READ limits mirror those of attr. */
void session_begin(struct endpoint *ep, const struct qp_attr *attr);
/* Act on the next event, or disconnect if both ends have finished. */
void session_step(struct endpoint *ep);
/* Disconnect in the middle of things, if the handshake has come far enough. */
void session_abort(struct endpoint *ep);

/* post.c */
struct request *post_send(struct endpoint *ep, struct request request);
/* Post up to count receives for requests that the peer has posted. */
void post_receives(struct endpoint *ep, uint32_t count);
void post_receive(struct endpoint *ep, uint32_t length);
void receive_init(struct receive *receive, struct host *host, uint32_t length);
/* The longest message on UC and UD, where any receive must fit any of them. */
uint32_t unreliable_limit(const struct endpoint *ep);
bool fetch_send(struct qp *qp, struct send_wqe *wqe);
bool fetch_recv(struct qp *qp, struct recv_wqe *wqe);

/* srq.c */
/* Fill the host's SRQ, unless it is in use already. */
void srq_start(struct host *host);
/* Make its next receive the endpoint's, if there is one. */
void srq_take(struct endpoint *ep);
/* Check that no receive is lost. */
void srq_check(const struct host *host);

/* multicast.c */
union xroce_gid multicast_gid(void);
/* Give each member a receive for one more message. */
void multicast_post_receives(void);
void multicast_sent(void);
void multicast_receive(struct host *host, const struct frame *frame);

/* model.c */
int persist(struct qp *qp, const struct key *region);
bool complete_send(struct qp *qp, const struct ib_uverbs_wc *wc);
bool complete_recv(struct qp *qp, const struct ib_uverbs_wc *wc, bool solicited);
void check_outcome(struct endpoint *ep);

/* random.c */
void random_run(uint64_t seed);

/* Each list is in the file of that name, and ends with an empty entry. */
struct scenario {
	const char *name;
	void (*run)(void);
};

#define SCENARIO(function)          \
	{                           \
#function, function \
	}
extern const struct scenario recovery_scenarios[], timing_scenarios[], sharing_scenarios[],
	congestion_scenarios[], hardware_scenarios[], reading_scenarios[];

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the daemon tells `xroce stats`, `why`, `trace` and `capture`. control.h has the requests. */
#ifndef XROCE_OBSERVE_H
#define XROCE_OBSERVE_H

#include <netinet/in.h>
#include <xroce/control.h>
#include <xroce/fault.h>
#include <xroce/trace.h>

/* One device since the daemon started. QP 1 is not included. */
struct xroce_device_totals {
	__u64 rx_packets;
	__u64 rx_bytes;
	XROCE_QP_COUNTERS(XROCE_COUNTER_FIELD)
	__u64 strays;
	__u64 tx_drops;
	__u64 rx_overruns;
	__u64 link_downs;
};

/* clang-format off */
#define XROCE_DAEMON_COUNTERS(X) \
	X(tx_full, "Times that a worker found no room to transmit") \
	X(memory_stalls, "Times that a client was suspended because its memory was slow") \
	X(backlog_drops, "Frames dropped because too many were waiting for a suspended client") \
	X(mad_drops, "Connection management messages dropped for want of room or memory") \
	X(log_drops, "Log lines dropped because standard error did not take them") \
	X(batches_sent, "Batches of packets that were sent with segmentation offload") \
	X(ids_recovered, "IPv4 packets on the UDP link whose id had to be worked out from the ICRC") \
	X(xdp_misses, "Datagrams for UDP port 4791 that the XDP link did not claim") \
	X(xdp_undelivered, "Frames that XDP steered to a socket and the kernel did not deliver") \
	X(injected_drops, "Packets dropped by an injected fault") \
	X(injected_delays, "Packets delayed by an injected fault") \
	X(injected_reorders, "Packets reordered by an injected fault") \
	X(injected_duplicates, "Packets duplicated by an injected fault") \
	X(injected_corruptions, "Packets corrupted by an injected fault") \
	X(injected_errors, "Calls, QPs, ports and devices failed by an injected fault")
/* clang-format on */

/* New fields go at the end. A reply has as many as both sides know. */
struct xroce_totals {
	__u64 mailbox_overflows;
	struct xroce_device_totals devices[XROCE_MAX_DEVICES];
	XROCE_DAEMON_COUNTERS(XROCE_COUNTER_FIELD)
};

#define XROCE_TOTALS_MIN_SIZE offsetof(struct xroce_totals, tx_full)

struct xroce_hw_counter {
	char name[32]; /* as in sysfs */
	__u64 value;
};

/* What `rdma resource` shows, in the order of its summary. */
enum xroce_resource_kind {
	XROCE_RESOURCE_PD,
	XROCE_RESOURCE_CQ,
	XROCE_RESOURCE_QP,
	XROCE_RESOURCE_CM_ID,
	XROCE_RESOURCE_MR,
	XROCE_RESOURCE_CTX,
	XROCE_RESOURCE_SRQ,
	XROCE_RESOURCE_KINDS,
};

/* Linux's enum rdma_cm_state, which is in no header for user space. */
enum xroce_cm_id_state {
	XROCE_CM_ID_ADDR_QUERY = 1,
	XROCE_CM_ID_ADDR_RESOLVED,
	XROCE_CM_ID_ROUTE_RESOLVED = 4,
	XROCE_CM_ID_CONNECT,
	XROCE_CM_ID_DISCONNECT,
	XROCE_CM_ID_ADDR_BOUND,
	XROCE_CM_ID_LISTEN,
};

/* Of another user's, only root sees more than the number, and the type and state if it has them. */
struct xroce_resource {
	__u32 number; /* among those of its kind; a QP's is its QPN */
	__u8 hidden;
	__u8 type;  /* of a QP or an id: enum ibv_qp_type */
	__u8 state; /* enum xroce_qp_state or xroce_cm_id_state */
	__u8 reserved;
	__u32 pid;
	__u32 parent; /* the number of a PD's or CQ's context, or of a QP's, MR's or SRQ's PD */
	union {
		struct {
			__u32 users;
		} pd;
		struct {
			__u32 users, entries;
		} cq;
		struct {
			__u32 peer_qpn, sq_psn, rq_psn;
			__u32 srq; /* its number, or 0 */
		} qp;
		struct {
			__u64 length;
			__u32 key;
			__u32 has_key; /* only for root and the daemon's owner */
		} mr;
		struct {
			__u32 qpn;
			__u32 has_port; /* a listener on the wildcard has none */
			struct sockaddr_in6 source, destination; /* or sockaddr_in */
		} cm_id;
	};
};

/* Both are 0 at first. */
struct xroce_resource_position {
	__u32 context, handle;
};

struct xroce_resource_query {
	__u32 kind; /* enum xroce_resource_kind */
	__u32 only_count;
	struct xroce_resource_position from;
};

/* A part of the list, which may be empty although more follows. */
struct xroce_resources {
	__u32 count;
	__u32 more;
	struct xroce_resource_position next;
	struct xroce_resource entries[]; /* none with only_count */
};

struct xroce_link_info {
	__u64 age; /* nanoseconds since the XDP link last lost good frames, or 0 if it never has */
	char cause[320]; /* of that, or of not using XDP in the first place; or empty */
};

/* Each of the first five has as much payload as a path MTU, from 256 to 4096. */
enum xroce_probe {
	XROCE_PROBE_SMALL,
	XROCE_PROBE_LARGEST = 4,
	XROCE_PROBE_BATCH,
	XROCE_PROBE_ANY_LENGTH, /* no probe: the peer has said that it answers the longer ones */
};

struct xroce_path_probe {
	union xroce_gid peer;
	__u32 restart; /* forget earlier answers */
};

struct xroce_path_state {
	__u32 answered; /* bits of enum xroce_probe */
	__u32 mtu;	/* the largest path MTU that this end could use */
	__u32 batches;	/* this end would send them */
};

enum xroce_health {
	XROCE_HEALTHY,
	XROCE_DOUBTFUL, /* something is amiss, but nothing is known to wait for it */
	XROCE_STUCK,
	XROCE_FAILED,
};

struct xroce_diagnosis {
	struct xroce_qp_info
		qp;	/* QPN 0: an rdma_cm id without a QP, and only its process is known */
	__u32 health;	/* enum xroce_health */
	__u32 departed; /* the QP has been destroyed, and this is how it was then */
	__u64 age;	/* nanoseconds since then */
	char text[496];
};

/* How far back `xroce why` looks unless it is told otherwise, in nanoseconds. */
#define XROCE_RECENT 600000000000ULL

/* A process's calls of one verb that failed with one errno. */
struct xroce_refusal {
	__u32 pid;
	__u32 error;
	__u64 count;
	__u64 age; /* nanoseconds since the last */
	char comm[16];
	char verb[XROCE_VERB_LEN];
	char cause[224]; /* of the last; may be empty */
};

/*
 * A tap is a byte queue in a memfd, from the daemon to one reader. The daemon never waits for the
 * reader and never wakes it. Each record is a struct xroce_record and then len bytes.
 */
struct xroce_tap {
	__u64 size;    /* of data; a power of two */
	__u64 written; /* bytes ever; the daemon's to change */
	__u64 lost;    /* records that found no room */
	__u64 read __attribute__((aligned(64)));
	__u8 data[] __attribute__((aligned(64)));
};

enum xroce_record_kind {
	XROCE_RECORD_EVENT,	/* then text: a CM message's name, or why the QP failed */
	XROCE_RECORD_HISTORY,	/* a QP's history begins; b earlier events are forgotten */
	XROCE_RECORD_DESTROYED, /* the QP */
	XROCE_RECORD_LIVE,	/* the histories end; those of a more QPs did not fit */
	XROCE_RECORD_FRAME,	/* then the frame */
};

enum xroce_direction {
	XROCE_FRAME_IN,
	XROCE_FRAME_OUT,
	XROCE_FRAME_LOCAL, /* between QPs of this host */
	XROCE_FRAME_DROPPED,
};

struct xroce_record {
	__u32 kind; /* enum xroce_record_kind */
	__u32 len;
	__u64 time; /* nanoseconds of CLOCK_MONOTONIC */
	__u64 lost; /* the tap's count when this was written */
	union {
		/* type is an enum xroce_trace_type, which says what the others mean. */
		struct {
			__u32 qpn;
			__u32 a;
			__u64 b;
			__u8 type, code;
		} event;
		struct {
			__u32 device;
			__u32 wire_len;
			__u8 direction; /* enum xroce_direction */
			__u8 reason;	/* enum xroce_drop_reason */
		} frame;
	};
};

#endif

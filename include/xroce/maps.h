/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The BPF maps. bpftool shows these field names, so they are a public interface: add fields at the
 * end, and raise the version in XROCE_PROGRAM and its name with any change of layout.
 *
 *   xroce_config    array     0 -> struct xroce_config
 *   xroce_xsks      xskmap    receive queue -> AF_XDP socket
 *   xroce_addrs     hash      union xroce_gid -> __u32, bits of enum xroce_claim
 *   xroce_qps       hash      QPN -> struct xroce_qp_filter
 *   xroce_qp_stats  hash      QPN -> struct xroce_qp_stats
 *   xroce_qp_proto  hash      QPN -> struct xroce_qp_proto
 *   xroce_drops     hash      enum xroce_drop_reason -> __u64; no entry until the first such drop
 *   xroce_rejects   ringbuf   struct xroce_reject
 *   xroce_queues    array     receive queue -> struct xroce_queue_stats; older programs lack it
 */
#ifndef XROCE_MAPS_H
#define XROCE_MAPS_H

#include <xroce/wire.h>

/* The version is part of the program's name, so it shows whoever loaded the program. */
#define XROCE_PROGRAM	     xroce_v1
#define XROCE_PROGRAM_PREFIX "xroce_v"
#define XROCE_PROGRAM_NAME   XROCE_PROGRAM_PREFIX "1"

#define XROCE_MAX_QUEUES     256
#define XROCE_MAX_ADDRS	     4096
#define XROCE_MAX_DEVICE_QPS 131072

/* All zero is the default, which is what `ip link` leaves. */
struct xroce_config {
	__u32 icrc_xdp_max; /* if not 0, the daemon checks the ICRC of frames longer than this */
	__u32 report_all;   /* put every dropped frame in xroce_rejects, not a sample */
};

/* For each of this host's addresses and joined groups. */
enum xroce_claim {
	XROCE_CLAIM_FRAMES = 1 << 0,
	/*
	 * The daemon also takes batches: frames that hold several packets, not yet segmented. The
	 * program gives such a frame the UDP length of its first packet, and each packet that it
	 * drops XROCE_OPCODE_DROPPED.
	 */
	XROCE_CLAIM_BATCHES = 1 << 1,
};

#define XROCE_OPCODE_DROPPED 0xff

/*
 * What a frame must match to reach a QP. QP 1 has an entry like any UD QP. A frame for a joined
 * group has QPN 0xffffff and needs none.
 */
struct xroce_qp_filter {
	union xroce_gid peer;
	__u8 service;	/* enum xroce_service */
	__u8 connected; /* accept frames from peer only */
	__u8 reserved[2];
};

/* Counted on arrival. Bytes run from the BTH to the end of the ICRC. */
struct xroce_qp_stats {
	__u32 qpn;
	__u32 reserved;
	__u64 rx_packets;
	__u64 rx_bytes;
	__u64 icrc_errors;
	__u64 bth_errors; /* length, version, opcode or pad */
	__u64 pkey_errors;
	__u64 source_errors;
};

struct xroce_queue_stats {
	__u64 redirects;   /* frames steered to the queue's socket; a batch is one */
	__u64 reserved[7]; /* so that queues share no cache line */
};

enum xroce_qp_state {
	XROCE_QPS_RESET,
	XROCE_QPS_INIT,
	XROCE_QPS_RTR,
	XROCE_QPS_RTS,
	XROCE_QPS_SQD,
	XROCE_QPS_SQE,
	XROCE_QPS_ERR,
};

/* The transport's counters, each with its meaning. */
/* clang-format off */
#define XROCE_QP_COUNTERS(X) \
	X(tx_packets, "Packets sent") \
	X(tx_bytes, "Bytes sent, from the BTH to the ICRC") \
	X(retransmissions, "Packets sent again after a loss or a timeout") \
	X(rnr_retransmissions, "Packets sent again after an RNR NAK") \
	X(probes, "Packets sent again early to find out whether something was lost") \
	X(timeouts, "ACK timeouts") \
	X(naks_sent, "NAKs sent, other than RNR") \
	X(naks_received, "NAKs received, other than RNR") \
	X(rnr_naks_sent, "RNR NAKs sent because no receive was posted") \
	X(rnr_naks_received, "RNR NAKs received, each followed by a wait") \
	X(duplicates, "Packets received that had been received before") \
	X(out_of_sequence, "Packets received ahead of the expected PSN") \
	X(rx_discards, "Packets that the QP could not take in its state, or UC and UD ones refused") \
	X(completions, "Completions written") \
	X(completion_errors, "Completions written with an error status, flushes included") \
	X(ecn_marks, "Packets received with Congestion Experienced") \
	X(cnps_sent, "Congestion notifications sent") \
	X(cnps_received, "Congestion notifications received") \
	X(retries_exceeded, "Requests that failed because retry_cnt ran out") \
	X(rnr_retries_exceeded, "Requests that failed because rnr_retry ran out")
/* clang-format on */

#define XROCE_COUNTER_FIELD(name, meaning) __u64 name;

/* What only the daemon knows, at most a second old. */
struct xroce_qp_proto {
	__u32 qpn;
	enum xroce_qp_state state;
	__u32 pid;
	__u32 peer_qpn;
	char peer[48]; /* an IP address; empty unless connected */
	XROCE_QP_COUNTERS(XROCE_COUNTER_FIELD)
};

enum xroce_drop_reason {
	XROCE_DROP_LENGTH, /* the lengths do not fit the frame or each other */
	XROCE_DROP_ICRC,
	XROCE_DROP_VERSION,
	XROCE_DROP_OPCODE, /* unknown, or not of the QP's service */
	XROCE_DROP_PAD,
	XROCE_DROP_PKEY,
	XROCE_DROP_NO_QP,
	XROCE_DROP_SOURCE, /* not from the connected QP's peer */
	XROCE_DROP_REASONS,
};

/* A dropped frame, for the daemon to explain or capture. */
struct xroce_reject {
	__u32 reason; /* enum xroce_drop_reason */
	__u32 qpn;    /* 0 if the frame has no BTH */
	__u32 len;    /* of the frame, which may be more than is kept here */
	__u32 reserved;
	__u8 frame[XROCE_MAX_FRAME];
};

#endif

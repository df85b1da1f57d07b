/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The protocol between xroced and its clients: the preload library and the xroce command.
 *
 * A process holds one SOCK_SEQPACKET connection to an abstract socket, which makes the daemon local
 * to a network namespace. Each request gets one reply, which can be late only because the client's
 * own memory is slow or it has much to destroy. The daemon never waits for an event on a client's
 * behalf. Everything the process created dies with the connection.
 *
 * A "file" is the daemon's side of what the kernel would give a descriptor for: a verbs context, a
 * completion channel or an rdma_cm event channel. File numbers are never 0.
 */
#ifndef XROCE_CONTROL_H
#define XROCE_CONTROL_H

#include <xroce/maps.h>

/* Covers doorbell.h too. The request and reply of HELLO never change. */
#define XROCE_CONTROL_VERSION 1

/* The abstract name, without its leading NUL. The variable names another, for a private daemon. */
#define XROCE_SOCKET_NAME "xroce"
#define XROCE_SOCKET_ENV  "XROCE_SOCKET"
/* The daemon drops to this user if it exists, else to nobody. */
#define XROCE_SERVICE_USER "xroce"

#define XROCE_MAX_REQUEST 1024
#define XROCE_MAX_REPLY	  16384
#define XROCE_MAX_FDS	  4
#define XROCE_MAX_DEVICES 16

enum xroce_request_op {
	/*
	 * First on every connection. arg: the client's version. value: the daemon's, also with
	 * EPROTONOSUPPORT. Descriptor: a directory that stands for /sys, with class/infiniband,
	 * class/infiniband_verbs and class/misc/rdma_cm in it, and dev/infiniband with the names of
	 * the nodes. EACCES: not in the daemon's --group. EUSERS: too many connections.
	 */
	XROCE_HELLO,
	/* Reply: an array of struct xroce_device_info. */
	XROCE_LIST_DEVICES,
	/* Reply: struct xroce_qp_info for the next QPs from position arg; value: the next, or 0. */
	XROCE_LIST_QPS,
	/*
	 * arg: a device's index. Descriptor in: /proc/self/mem, read-write. Body, which
	 * may be missing: struct xroce_open_device. value: the file. Descriptors out: enum
	 * xroce_device_fd.
	 */
	XROCE_OPEN_DEVICE,
	/* value: the file. Descriptor: a socket that is readable exactly while an event waits. */
	XROCE_OPEN_CM,
	/* arg: a file of any kind. */
	XROCE_CLOSE,
	/*
	 * arg: a device's file. The body is what the library wrote, and the reply is what belongs
	 * at its response pointer, never more than it made room for. Exceptions:
	 *
	 * - GET_CONTEXT: the client fills in async_fd.
	 * - CREATE_COMP_CHANNEL: the response holds a file, whose descriptor comes with the reply.
	 * - CREATE_CQ: comp_channel must hold a file, or -1.
	 * - MODIFY_QP: for a controlled Q_Key, a raw IPv4 socket goes along to prove CAP_NET_RAW.
	 * - MODIFY_SRQ: the reply, if any, belongs at mmap_info_addr.
	 * - REG_MR and REREG_MR: the client has checked the range and faulted it in, unless it is
	 *   paged on demand. If a persistent region maps a file, a descriptor of that goes along.
	 * - verbs.h adds some commands.
	 * - POST_SEND and REQ_NOTIFY_CQ are never sent: see doorbell.h.
	 *
	 * EINPROGRESS: a neighbour is being resolved and nothing was done; ask again in a moment.
	 * Destroy commands withdraw unread events, so the counts they return are final.
	 */
	XROCE_UVERBS,
	/*
	 * The same for an rdma_cm file. Exceptions:
	 *
	 * - GET_EVENT gives EAGAIN rather than wait; the client polls the descriptor.
	 * - SET_OPTION: the option's value follows the command.
	 * - MIGRATE_ID: fd must hold the old channel's file.
	 */
	XROCE_UCMA,

	/*
	 * The rest have their structures in observe.h. For a QPN they give EACCES if it is another
	 * user's, and ENOENT if it neither exists nor is remembered.
	 */
	/* arg: the size of struct xroce_totals, or 0 for XROCE_TOTALS_MIN_SIZE. Reply: that. */
	XROCE_READ_TOTALS,
	/* arg: a QPN. Reply: struct xroce_diagnosis. */
	XROCE_DIAGNOSE,
	/*
	 * Like XROCE_LIST_QPS, with a struct xroce_diagnosis for each QP that is not healthy. Body,
	 * which may be missing: a __u64, the greatest age of the departed ones in nanoseconds.
	 */
	XROCE_LIST_TROUBLE,
	/* arg: a QPN, or 0 for all. value: the file. Descriptor: a struct xroce_tap. */
	XROCE_OPEN_TRACE,
	/* The same for frames. EPERM: not root, nor the owner of a daemon without XDP. */
	XROCE_OPEN_CAPTURE,

	/*
	 * value: enum xroce_link. Reply: struct xroce_link_info, if arg is its size. A daemon that
	 * gives EOPNOTSUPP has no UDP link.
	 */
	XROCE_READ_LINK,
	/*
	 * Send each probe that is not answered yet. arg: a device's index. Body: struct
	 * xroce_path_probe. Reply: struct xroce_path_state. ENODEV: the route is by another
	 * interface. EHOSTUNREACH: the neighbour is silent.
	 */
	XROCE_PROBE_PATH,

	/*
	 * Body: struct xroce_fault, of fault.h. value: its id. EPERM: neither root nor the daemon's
	 * owner. ENODEV, ENOENT, ENOSYS: no such device, QP or verb. ESRCH: no QP to fail. ENOSPC:
	 * too many faults.
	 */
	XROCE_INJECT_FAULT,
	/* arg: an id, or 0 for all. EPERM as above. ENOENT: that one is not in force. */
	XROCE_CLEAR_FAULT,
	/* Reply: an array of struct xroce_fault_info, with some that have ended. */
	XROCE_LIST_FAULTS,
	/* Reply: an array of struct xroce_refusal. */
	XROCE_LIST_REFUSALS,
	/* XROCE_OPEN_TRACE, with the histories of the healthy QPs that were destroyed last. */
	XROCE_OPEN_FULL_TRACE,
	/* arg: a device's index. Body: struct xroce_resource_query. Reply: struct xroce_resources.
	 */
	XROCE_LIST_RESOURCES,
	/* arg: a device's index. Reply: an array of struct xroce_hw_counter. */
	XROCE_READ_HW_COUNTERS,
};

enum xroce_link {
	XROCE_LINK_NONE, /* a private daemon's */
	XROCE_LINK_XDP,
	XROCE_LINK_UDP,
};

struct xroce_open_device {
	/*
	 * A writable byte at an address that no other address space is likely to have, or 0. It
	 * lets a daemon of the client's own user name the client by its pid.
	 */
	__u64 guard;
};

enum xroce_device_fd {
	XROCE_FD_RINGS,	     /* a sealed memfd, to serve as the uverbs descriptor */
	XROCE_FD_DOORBELL,   /* an eventfd */
	XROCE_FD_ASYNC,	     /* the socket from which the program reads asynchronous events */
	XROCE_FD_ASYNC_PEER, /* its other end, with which to report the daemon's death */
};

struct xroce_request {
	__u32 op;
	__u32 arg;
	__u8 body[];
};

struct xroce_reply {
	__u32 error; /* 0 or an errno */
	__u32 value;
	__u8 body[];
};

/* Device n is "xroce<n>", with node /dev/infiniband/uverbs<n>. */
#define XROCE_UVERBS_MAJOR    231
#define XROCE_UVERBS_MINOR(n) (192 + (n))
#define XROCE_UCMA_MAJOR      10
#define XROCE_UCMA_MINOR      58

struct xroce_device_info {
	__u32 index;
	__u32 ifindex;
	char name[16];
	char ifname[16];
	__be64 guid;
	__u32 active;	  /* the port is up */
	__u32 active_mtu; /* in bytes */
	__u32 queues;
	__u32 zero_copy;
	__u64 drops[XROCE_DROP_REASONS];
};

/* Of another user's QP, only root sees more than the device, the service and the QPN and state. */
struct xroce_qp_info {
	__u32 device;
	__u8 service; /* enum xroce_service */
	__u8 hidden;
	__u8 reserved[2];
	__u32 sq_psn;
	__u32 rq_psn;
	char comm[16]; /* the process's name: any bytes, NUL-terminated */
	struct xroce_qp_stats stats;
	struct xroce_qp_proto proto;
};

#endif

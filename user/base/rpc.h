/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The client's end of the control protocol, for the preload library and the xroce command. */
#ifndef XROCE_BASE_RPC_H
#define XROCE_BASE_RPC_H

#include "base/message.h"
#include "base/util.h"

#define TRUST_UNMAPPED_ENV "XROCE_TRUST_UNMAPPED"

struct rpc {
	int sock;
	int sysfs;	   /* the directory that stands for /sys */
	char problem[256]; /* after a failure to connect: the cause and the remedy */
};

/*
 * Connect to this network namespace's daemon, or to the one that XROCE_SOCKET names, check who runs
 * it and say HELLO. Returns 0 or -errno: -ECONNREFUSED if there is none.
 */
int rpc_connect(struct rpc *rpc);
void rpc_close(struct rpc *rpc);

struct rpc_call {
	enum xroce_request_op op;
	uint32_t arg;
	const void *body;
	size_t body_len;
	const struct message_fds *fds_in; /* may be NULL */
	void *reply;
	size_t reply_size;

	/* Results. The descriptors are the caller's to close; a failed call returns none. */
	uint32_t value;
	size_t reply_len;
	struct message_fds fds;
};

/* One request and its reply. Returns 0, the daemon's -errno, or -EPIPE if the daemon is gone. */
int rpc_call(int sock, struct rpc_call *call);

/* Whether it is that of XROCE_SERVICE_USER. */
bool uid_is_service(uid_t uid);
/* In a user namespace, all the users that it does not map show as one and the same uid. */
bool uid_is_ambiguous(uid_t uid);
/* For a peer with such a uid: whether it is really our own user, or we were told to trust it. */
bool ambiguous_peer_is_trusted(int sock, bool shows_our_uid);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One connected process, the files it holds, and its quotas. */
#ifndef XROCE_CORE_CLIENT_H
#define XROCE_CORE_CLIENT_H

#include <sys/types.h>

#include "base/message.h"
#include "core/host.h"

enum resource {
	RESOURCE_CONTEXT,
	RESOURCE_CHANNEL, /* completion and rdma_cm channels */
	RESOURCE_PD,
	RESOURCE_MR,
	RESOURCE_MW,
	RESOURCE_CQ,
	RESOURCE_QP,
	RESOURCE_SRQ,
	RESOURCE_AH,
	RESOURCE_MCAST, /* attachments of QPs, and joins through rdma_cm */
	RESOURCE_CM_ID, /* pending connection requests included */
	RESOURCE_RING_BYTES,
	RESOURCES,
};

#define RING_BYTES_MAX (UINT64_C(4) << 30)

extern const uint64_t resource_limit[RESOURCES];

struct account;

struct client {
	struct host *host;
	struct account *account; /* its user's; with NULL, only its own quotas apply */
	pid_t pid;
	uid_t uid;    /* when it connected */
	bool is_root; /* then, and still when it sent its latest request */
	char comm[16];
	bool exited;
	uint64_t abandoned_at;
	struct table files;
	uint64_t used[RESOURCES];
	char cause[sizeof(((struct xroce_refusal *)0)->cause)]; /* see client_explain() */
};

struct file;

struct file_type {
	/* Returns 0, COMMAND_WAITS or COMMAND_CONTINUES. */
	int (*close)(struct file *file);
	/* If set: the client has gone, so give up at once what its successor may ask for. */
	void (*abandon)(struct file *file);
	bool closes_first; /* of a departed client's files */
};

/* Embedded in each kind of file. */
struct file {
	const struct file_type *type;
	struct client *client;
	uint32_t number;
};

/* No errno: the command has no result yet, and must be run again. */
#define COMMAND_WAITS	  (-512) /* after host_ops.retry_commands */
#define COMMAND_CONTINUES (-513) /* after SLICE_GAP */

/* A request being served. A handler returns 0, -errno, or one of the two above. */
struct command {
	const void *body; /* 8-byte aligned, and private to the daemon */
	size_t len;
	void *reply; /* XROCE_MAX_REPLY - sizeof(struct xroce_reply) bytes, 8-byte aligned */
	size_t reply_len;
	uint32_t value;
	bool is_counted;   /* by the faults that fail calls, in an earlier run */
	uint64_t progress; /* 0 at first, and kept for the handler from one run to the next */
	struct message_fds fds_in;  /* closed afterwards, unless the handler lowers count */
	struct message_fds fds_out; /* stay the handler's */
};

/* Whether a client may see the details of what belongs to a user. */
static inline bool client_may_see(const struct client *asker, uid_t owner)
{
	return asker->is_root || asker->uid == owner;
}

/* Root, or the user who started the daemon. */
bool client_is_master(const struct client *client);

/* Keep, for `xroce why`, the reason why the request in hand is about to be refused. */
void client_explain(struct client *client, const char *fmt, ...) __printf(2, 3);

/* Returns 0, or logs the quota and returns -ENOMEM. */
int client_charge(struct client *client, enum resource resource, uint64_t amount);
void client_uncharge(struct client *client, enum resource resource, uint64_t amount);

/* Whether the client is root or the daemon's owner, or sent a raw socket along with the command. */
bool client_has_net_raw(const struct client *client, const struct command *cmd);

int client_add_file(struct client *client, struct file *file, const struct file_type *type);
/* NULL unless the client has such a file, of that type. */
struct file *client_file(const struct client *client, uint32_t number,
			 const struct file_type *type);
int client_close_file(struct client *client, uint32_t number);
/* The client has gone. After this, call client_close_all() until it returns 0. */
void client_abandon(struct client *client);
int client_close_all(struct client *client);

#endif

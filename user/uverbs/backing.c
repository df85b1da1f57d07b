// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/backing.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct backing {
	int fd;
	int error; /* Linux reports a failed writeback once, but the data stays lost */
};

int backing_adopt(struct call *call, struct backing **out)
{
	const struct ib_uverbs_reg_mr *cmd = call->in;
	struct client *client = context_client(call->ctx);
	struct message_fds *fds = &call->cmd->fds_in;

	if (cmd->access_flags & XROCE_ACCESS_VOLATILE)
		return 0;
	if (fds->truncated && !fds->count)
		return -EMFILE;
	if (fds->count != 1) {
		client_explain(client,
			       "persistence needs the preload library that came with xroced");
		return -EOPNOTSUPP;
	}
	/* That quota is the one that bounds descriptors. */
	if (client_charge(client, RESOURCE_CHANNEL, 1))
		return -ENOMEM;
	*out = malloc(sizeof(**out));
	if (!*out) {
		client_uncharge(client, RESOURCE_CHANNEL, 1);
		return -ENOMEM;
	}
	**out = (struct backing){ .fd = fds->fd[0] };
	fds->count = 0;
	return 0;
}

void backing_release(struct context *ctx, struct backing *backing)
{
	if (!backing)
		return;
	/* The last close of a file can take long. */
	context_hold(ctx);
	worker_resume(ctx->worker);
	close(backing->fd);
	worker_pause(ctx->worker);
	free(backing);
	client_uncharge(context_client(ctx), RESOURCE_CHANNEL, 1);
}

int backing_sync(struct context *ctx, struct backing *backing)
{
	const struct host_ops *ops = ctx->worker->host->ops;

	if (!backing || backing->error)
		return backing ? backing->error : 0;
	ops->begin_access(ctx);
	if (fdatasync(backing->fd))
		backing->error = -errno;
	ops->end_access(ctx);
	return backing->error;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/command.h"

#include <errno.h>

#include "net/route.h"
#include "uverbs/ah.h"
#include "uverbs/device.h"
#include "uverbs/mcast.h"
#include "uverbs/odp.h"
#include "uverbs/qp_attr.h"

#define MAX_RESPONSE 1024

/* What stands still while a handler runs. */
enum exclusion {
	PAUSES_WORKER, /* for work that is short, whatever the client asks */
	HOLDS_CONTEXT, /* for longer work, which leaves the engine alone */
	CONCURRENT,    /* nothing, since no worker touches what it does */
};

struct verb {
	uverbs_handler *handle;
	void (*resolve)(struct call *call); /* first, and with nothing paused */
	enum exclusion exclusion;
	uint16_t in_size, out_size, driver_out_size;
	bool after_posts; /* it must not overtake work requests posted before it */
};

#define IN(name)	      .in_size = sizeof(struct ib_uverbs_##name)
#define OUT(name)	      .out_size = sizeof(struct ib_uverbs_##name##_resp)
#define DRIVER(name)	      .driver_out_size = sizeof(struct rxe_##name##_resp)
#define VERB(NAME, name, ...) [IB_USER_VERBS_CMD_##NAME] = { uverbs_##name, IN(name), __VA_ARGS__ }
/* The commands of xroce/verbs.h. */
#define OWN_OUT(name) .out_size = sizeof(struct xroce_##name##_resp)
#define OWN_VERB(NAME, name, ...) \
	[XROCE_CMD_##NAME] = { uverbs_##name, .in_size = sizeof(struct xroce_##name), __VA_ARGS__ }

static const struct verb plain_verbs[] = {
	VERB(GET_CONTEXT, get_context, OUT(get_context), .exclusion = CONCURRENT),
	VERB(QUERY_DEVICE, query_device, OUT(query_device), .exclusion = CONCURRENT),
	VERB(QUERY_PORT, query_port, OUT(query_port), .exclusion = CONCURRENT),
	VERB(ALLOC_PD, alloc_pd, OUT(alloc_pd), .exclusion = CONCURRENT),
	VERB(DEALLOC_PD, dealloc_pd, .exclusion = CONCURRENT),
	VERB(REG_MR, reg_mr, OUT(reg_mr)),
	VERB(REREG_MR, rereg_mr, OUT(rereg_mr), .after_posts = true),
	VERB(DEREG_MR, dereg_mr, .after_posts = true),
	VERB(ALLOC_MW, alloc_mw, OUT(alloc_mw)),
	VERB(DEALLOC_MW, dealloc_mw, .after_posts = true),
	VERB(CREATE_COMP_CHANNEL, create_comp_channel, OUT(create_comp_channel),
	     .exclusion = CONCURRENT),
	VERB(CREATE_CQ, create_cq, OUT(create_cq), DRIVER(create_cq), .exclusion = CONCURRENT),
	VERB(RESIZE_CQ, resize_cq, OUT(resize_cq), DRIVER(resize_cq), .after_posts = true,
	     .exclusion = HOLDS_CONTEXT),
	VERB(DESTROY_CQ, destroy_cq, OUT(destroy_cq)),
	VERB(CREATE_QP, create_qp, OUT(create_qp), DRIVER(create_qp)),
	VERB(MODIFY_QP, modify_qp, .resolve = uverbs_resolve_qp, .after_posts = true),
	VERB(QUERY_QP, query_qp, OUT(query_qp)),
	VERB(DESTROY_QP, destroy_qp, OUT(destroy_qp), .after_posts = true),
	VERB(CREATE_SRQ, create_srq, OUT(create_srq), DRIVER(create_srq), .exclusion = CONCURRENT),
	VERB(MODIFY_SRQ, modify_srq, .exclusion = HOLDS_CONTEXT),
	VERB(QUERY_SRQ, query_srq, OUT(query_srq)),
	VERB(DESTROY_SRQ, destroy_srq, OUT(destroy_srq)),
	VERB(CREATE_AH, create_ah, OUT(create_ah), DRIVER(create_ah), .resolve = uverbs_resolve_ah),
	VERB(DESTROY_AH, destroy_ah, .after_posts = true),
	VERB(ATTACH_MCAST, attach_mcast, .exclusion = HOLDS_CONTEXT),
	VERB(DETACH_MCAST, detach_mcast, .exclusion = HOLDS_CONTEXT),
	OWN_VERB(QUERY_MR, query_mr, OWN_OUT(query_mr), .exclusion = CONCURRENT),
	OWN_VERB(ADVISE_MR, advise_mr, OWN_OUT(advise_mr)),
	OWN_VERB(ENABLE_TIMESTAMPS, enable_timestamps, .exclusion = PAUSES_WORKER),
	OWN_VERB(DISCARD_COMPLETIONS, discard_completions, OWN_OUT(discard_completions),
		 .exclusion = HOLDS_CONTEXT),
	OWN_VERB(OPEN_COPIER, open_copier, OWN_OUT(open_copier), .exclusion = CONCURRENT),
};

/* Extended structures grow over time. These are the least that any library sends or takes. */
static const struct verb extended_verbs[] = {
	[IB_USER_VERBS_EX_CMD_QUERY_DEVICE] = { uverbs_ex_query_device, IN(ex_query_device),
						.out_size = offsetof(
							struct ib_uverbs_ex_query_device_resp,
							odp_caps),
						.exclusion = CONCURRENT },
	[IB_USER_VERBS_EX_CMD_CREATE_CQ] = { uverbs_ex_create_cq,
					     .in_size =
						     offsetof(struct ib_uverbs_ex_create_cq, flags),
					     OUT(ex_create_cq), DRIVER(create_cq),
					     .exclusion = CONCURRENT },
	[IB_USER_VERBS_EX_CMD_CREATE_QP] = { uverbs_ex_create_qp,
					     .in_size = offsetof(struct ib_uverbs_ex_create_qp,
								 rwq_ind_tbl_handle),
					     OUT(ex_create_qp), DRIVER(create_qp) },
};

static const struct verb *find_verb(uint32_t command)
{
	bool extended = command & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	const struct verb *verbs = extended ? extended_verbs : plain_verbs;
	size_t count = extended ? ARRAY_SIZE(extended_verbs) : ARRAY_SIZE(plain_verbs);

	command &= ~IB_USER_VERBS_CMD_FLAG_EXTENDED;
	return command < count && verbs[command].handle ? &verbs[command] : NULL;
}

/* Where a command's own fields lie, and the room for the core and the driver response. */
struct layout {
	size_t in_offset, in_len, out_room, driver_room;
};

/* Plain commands count 4-byte words, header included. Extended ones count 8-byte words without. */
static int measure(const struct command *cmd, const struct verb *verb, struct layout *layout)
{
	const struct ib_uverbs_cmd_hdr *hdr = cmd->body;
	const struct ib_uverbs_ex_cmd_hdr *ex = (const void *)(hdr + 1);
	size_t stated;

	if (!(hdr->command & IB_USER_VERBS_CMD_FLAG_EXTENDED)) {
		size_t room = hdr->out_words * 4UL, core = min(room, verb->out_size);

		stated = hdr->in_words * 4UL;
		*layout =
			(struct layout){ sizeof(*hdr), cmd->len - sizeof(*hdr), core, room - core };
	} else if (cmd->len >= sizeof(*hdr) + sizeof(*ex)) {
		*layout = (struct layout){ sizeof(*hdr) + sizeof(*ex), hdr->in_words * 8UL,
					   hdr->out_words * 8UL, ex->provider_out_words * 8UL };
		stated = layout->in_offset + layout->in_len + ex->provider_in_words * 8UL;
	} else {
		return -EINVAL;
	}
	if (stated != cmd->len || layout->in_len > XROCE_MAX_REQUEST ||
	    layout->out_room > MAX_RESPONSE)
		return -EINVAL;
	if (layout->in_len < verb->in_size || layout->out_room < verb->out_size ||
	    layout->driver_room < verb->driver_out_size)
		return -ENOSPC;
	return 0;
}

static int run_handler(const struct verb *verb, struct call *call)
{
	int err;

	if (verb->exclusion == CONCURRENT)
		return verb->handle(call);
	err = context_pause(call->ctx, verb->after_posts);
	if (err)
		return err;
	if (verb->exclusion == HOLDS_CONTEXT) {
		context_hold(call->ctx);
		worker_resume(call->ctx->worker);
	}
	err = verb->handle(call);
	if (verb->exclusion == HOLDS_CONTEXT)
		worker_pause(call->ctx->worker);
	context_resume(call->ctx);
	return err;
}

int uverbs_command(struct client *client, uint32_t number, struct command *cmd)
{
	struct file *file = client_file(client, number, &context_file_type);
	const struct ib_uverbs_cmd_hdr *hdr = cmd->body;
	uint64_t in[XROCE_MAX_REQUEST / sizeof(uint64_t)] = { 0 };
	struct call call = { .cmd = cmd, .in = in, .out = cmd->reply };
	const struct verb *verb;
	struct layout layout;
	int err;

	if (!file)
		return -EBADF;
	if (cmd->len < sizeof(*hdr))
		return -EINVAL;
	if (hdr->command == IB_USER_VERBS_CMD_OPEN_XRCD)
		client_explain(client, "xroce has no XRC; use RC QPs, with an SRQ if need be");
	verb = find_verb(hdr->command);
	err = verb ? measure(cmd, verb, &layout) : -EOPNOTSUPP;
	if (err)
		return err;

	memcpy(in, (const char *)cmd->body + layout.in_offset, layout.in_len);
	cmd->reply_len = layout.out_room + verb->driver_out_size;
	memset(cmd->reply, 0, cmd->reply_len);
	call.ctx = container_of(file, struct context, file);
	call.out_room = layout.out_room;
	call.driver_out = (char *)cmd->reply + layout.out_room;
	if (verb->resolve)
		verb->resolve(&call);
	err = run_handler(verb, &call);
	if (err && err == call.path_error)
		client_explain(client, "%s", call.path_fault);
	if (call.path.route)
		route_put(call.path.route);
	context_trim(call.ctx);
	return err;
}

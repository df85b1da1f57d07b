/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A NETLINK_RDMA request that is being answered. */
#ifndef XROCE_PRELOAD_DISCOVERY_QUERY_H
#define XROCE_PRELOAD_DISCOVERY_QUERY_H

#include <errno.h>
#include <rdma/rdma_netlink.h>

#include "preload/connection.h"
#include "preload/discovery/answers.h"

#define PORT_INDEX 1

struct query {
	const struct nlmsghdr *request;
	struct answers *out;
	bool dump;
	struct xroce_device_info devices[XROCE_MAX_DEVICES];
	const struct xroce_device_info *device; /* the one being answered for */
};

static inline const uint32_t *query_u32(const struct query *query, uint16_t type)
{
	return request_attribute(query->request, type, sizeof(uint32_t));
}

/* These begin a message, and return its position for answer_end(). */
static inline size_t query_begin(struct query *query)
{
	return answer_begin(query->out, query->request, query->request->nlmsg_type,
			    query->dump ? NLM_F_MULTI : 0);
}

static inline size_t query_begin_device(struct query *query)
{
	size_t start = query_begin(query);

	put_u32(query->out, RDMA_NLDEV_ATTR_DEV_INDEX, query->device->index);
	put_string(query->out, RDMA_NLDEV_ATTR_DEV_NAME, query->device->name);
	return start;
}

/* Ask the daemon about the device. Returns 0 or -errno. */
static inline int query_call(const struct query *query, struct rpc_call *call)
{
	int err;

	call->arg = query->device->index;
	err = connection_call(call);
	return err == -EPIPE ? -ENODEV : err;
}

#endif

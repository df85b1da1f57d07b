// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/discovery/nldev.h"

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>
#include <rdma/rdma_user_cm.h>
#include <string.h>

#include "preload/connection.h"
#include "preload/discovery/resource.h"
#include "preload/discovery/statistic.h"
#include "preload/real.h"
#include "preload/verbs/ucma.h"
#include "preload/verbs/uverbs.h"

#define RXE_ABI_VERSION	    2
#define PHYS_STATE_DISABLED 3
#define PHYS_STATE_LINK_UP  5

static int get_device(struct query *query)
{
	size_t start = query_begin_device(query);
	struct answers *out = query->out;

	put_u32(out, RDMA_NLDEV_ATTR_PORT_INDEX, PORT_INDEX);
	put_u8(out, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, IBV_NODE_CA);
	put_u64(out, RDMA_NLDEV_ATTR_NODE_GUID, be64toh(query->device->guid));
	put_u64(out, RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, be64toh(query->device->guid));
	put_u8(out, RDMA_NLDEV_ATTR_DEV_DIM, 0);
	put_string(out, RDMA_NLDEV_ATTR_DEV_PROTOCOL, "roce");
	answer_end(out, start);
	return 0;
}

static int get_port(struct query *query)
{
	const struct xroce_device_info *device = query->device;
	size_t start = query_begin_device(query);
	struct answers *out = query->out;

	put_u32(out, RDMA_NLDEV_ATTR_PORT_INDEX, PORT_INDEX);
	put_u8(out, RDMA_NLDEV_ATTR_PORT_STATE, device->active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN);
	put_u8(out, RDMA_NLDEV_ATTR_PORT_PHYS_STATE,
	       device->active ? PHYS_STATE_LINK_UP : PHYS_STATE_DISABLED);
	put_u32(out, RDMA_NLDEV_ATTR_NDEV_INDEX, device->ifindex);
	put_string(out, RDMA_NLDEV_ATTR_NDEV_NAME, device->ifname);
	answer_end(out, start);
	return 0;
}

/*
 * The device number is given as 0, "unknown". If it had one, rdma-core would follow a failed open
 * by waiting five seconds for that number in /dev/char, where only the kernel's devices appear.
 */
static void put_chardev(struct query *query, const char *name, uint64_t abi)
{
	put_u64(query->out, RDMA_NLDEV_ATTR_CHARDEV, 0);
	put_u64(query->out, RDMA_NLDEV_ATTR_CHARDEV_ABI, abi);
	put_string(query->out, RDMA_NLDEV_ATTR_CHARDEV_NAME, name);
}

static bool wants_chardev(const struct query *query, const char *type)
{
	size_t size = strlen(type) + 1;
	const char *wanted = request_attribute(query->request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, size);

	return wanted && !memcmp(wanted, type, size);
}

static int get_uverbs_chardev(struct query *query)
{
	char name[32];
	size_t start;

	if (!wants_chardev(query, "uverbs"))
		return -ENOENT;
	start = query_begin(query);
	snprintf(name, sizeof(name), UVERBS_NODE_NAME, query->device->index);
	put_chardev(query, name, RXE_ABI_VERSION);
	put_u32(query->out, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, RDMA_DRIVER_RXE);
	answer_end(query->out, start);
	return 0;
}

static int get_cm_chardev(struct query *query)
{
	size_t start;

	if (connection_open(true))
		return -ENOENT;
	start = query_begin(query);
	put_chardev(query, UCMA_NODE_NAME, RDMA_USER_CM_ABI_VERSION);
	answer_end(query->out, start);
	return 0;
}

/* Devices belong to one namespace; and as nothing is pinned, fork needs no preparation. */
static int get_system(struct query *query)
{
	size_t start = query_begin(query);

	put_u8(query->out, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, 0);
	put_u8(query->out, RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, 1);
	answer_end(query->out, start);
	return 0;
}

/* Answer for the device that the request names, or for all of them in a dump that names none. */
static int for_each_device(struct query *query, int (*get)(struct query *query))
{
	const uint32_t *index = query_u32(query, RDMA_NLDEV_ATTR_DEV_INDEX);
	const uint32_t *port = query_u32(query, RDMA_NLDEV_ATTR_PORT_INDEX);
	struct xroce_device_info *devices = query->devices;
	size_t count = connection_devices(devices, true);
	int err = 0;

	if ((!index && !query->dump) || (port && *port != PORT_INDEX))
		return -EINVAL;
	for (size_t i = 0; i < count && !err; i++) {
		query->device = &devices[i];
		if (!index)
			err = get(query);
		else if (*index == devices[i].index)
			return get(query);
	}
	return index ? -EINVAL : err;
}

static int dispatch(struct query *query)
{
	if (RDMA_NL_GET_CLIENT(query->request->nlmsg_type) != RDMA_NL_NLDEV)
		return -EOPNOTSUPP;
	switch (RDMA_NL_GET_OP(query->request->nlmsg_type)) {
	case RDMA_NLDEV_CMD_GET:
		return for_each_device(query, get_device);
	case RDMA_NLDEV_CMD_PORT_GET:
		return for_each_device(query, get_port);
	case RDMA_NLDEV_CMD_RES_GET:
		return for_each_device(query, resource_get_summary);
	case RDMA_NLDEV_CMD_STAT_GET:
		return for_each_device(query, statistic_get);
	case RDMA_NLDEV_CMD_STAT_GET_STATUS:
		return for_each_device(query, statistic_get_status);
	case RDMA_NLDEV_CMD_SYS_GET:
		return get_system(query);
	case RDMA_NLDEV_CMD_GET_CHARDEV:
		if (wants_chardev(query, UCMA_NODE_NAME))
			return get_cm_chardev(query);
		return for_each_device(query, get_uverbs_chardev);
	default:
		return resource_is_asked_for(query) ? for_each_device(query, resource_get)
						    : -EOPNOTSUPP;
	}
}

static void conclude(const struct query *query, int err)
{
	struct nlmsgerr verdict = { err, *query->request };
	size_t start;

	if (query->dump && !err) {
		start = answer_begin(query->out, query->request, NLMSG_DONE, NLM_F_MULTI);
		put_bytes(query->out, &err, sizeof(err));
	} else if (err || query->request->nlmsg_flags & NLM_F_ACK) {
		start = answer_begin(query->out, query->request, NLMSG_ERROR, NLM_F_CAPPED);
		put_bytes(query->out, &verdict, sizeof(verdict));
	} else {
		return;
	}
	answer_end(query->out, start);
}

int nldev_answer(const struct nlmsghdr *request, struct answers *out)
{
	struct query query = { request, out, .dump = request->nlmsg_flags & NLM_F_DUMP };
	size_t start = out->len;

	conclude(&query, dispatch(&query));
	if (!out->failed)
		return 0;
	out->failed = false;
	out->len = start;
	return -ENOBUFS;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* From an interface to its program, and from the program to its maps. Nothing is pinned. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/if_link.h>
#include <string.h>
#include <unistd.h>

#include "loader/dispatcher.h"
#include "loader/why.h"

#define MAX_PROGRAM_MAPS 64 /* the kernel's limit */

static const struct {
	const char *name;
	__u32 value_size;
} maps[LOADER_MAPS] = {
	[LOADER_MAP_CONFIG] = { "xroce_config", sizeof(struct xroce_config) },
	[LOADER_MAP_XSKS] = { "xroce_xsks", sizeof(__u32) },
	[LOADER_MAP_ADDRS] = { "xroce_addrs", sizeof(__u32) },
	[LOADER_MAP_QPS] = { "xroce_qps", sizeof(struct xroce_qp_filter) },
	[LOADER_MAP_QP_STATS] = { "xroce_qp_stats", sizeof(struct xroce_qp_stats) },
	[LOADER_MAP_QP_PROTO] = { "xroce_qp_proto", sizeof(struct xroce_qp_proto) },
	[LOADER_MAP_DROPS] = { "xroce_drops", sizeof(__u64) },
	[LOADER_MAP_REJECTS] = { "xroce_rejects", 0 },
	[LOADER_MAP_QUEUES] = { "xroce_queues", sizeof(struct xroce_queue_stats) },
};

const char *loader_map_name(enum loader_map map)
{
	return maps[map].name;
}

const char *loader_mode_name(enum loader_mode mode)
{
	return mode == LOADER_MODE_NATIVE    ? "native"
	       : mode == LOADER_MODE_GENERIC ? "generic"
					     : "auto";
}

static void reset(struct loader_program *prog)
{
	*prog = (struct loader_program){ .link_fd = -1 };
	for (int i = 0; i < LOADER_MAPS; i++)
		prog->map_fd[i] = -1;
}

void loader_release(struct loader_program *prog)
{
	for (int i = 0; i < LOADER_MAPS; i++)
		if (prog->map_fd[i] >= 0)
			close(prog->map_fd[i]);
	if (prog->link_fd >= 0)
		close(prog->link_fd);
	reset(prog);
}

static int find_program(struct loader_program *prog, int ifindex, char why[LOADER_WHY_LEN])
{
	LIBBPF_OPTS(bpf_xdp_query_opts, query);
	char name[IF_NAMESIZE];
	int err;

	if (!if_indextoname(ifindex, name))
		return why_printf(why, -ENODEV, "no interface has index %d; `ip link` lists them",
				  ifindex);
	err = bpf_xdp_query(ifindex, 0, &query);
	if (err)
		return why_errno(why, err, "ask for the interface's XDP program");
	prog->mode = query.drv_prog_id ? LOADER_MODE_NATIVE : LOADER_MODE_GENERIC;
	prog->prog_id = query.drv_prog_id ?: query.skb_prog_id;
	if (!prog->prog_id)
		return why_printf(
			why, -ENOENT,
			"%s has no XDP program; start `xroced %s` or run `xroce attach %s`", name,
			name, name);
	return 0;
}

/* Keep the map if it is one that user space knows, with the layout that user space expects. */
static int open_map(struct loader_program *prog, __u32 id)
{
	struct bpf_map_info info = {};
	__u32 len = sizeof(info);
	int fd = bpf_map_get_fd_by_id(id), err;

	if (fd < 0)
		return fd;
	err = bpf_obj_get_info_by_fd(fd, &info, &len);
	for (int i = 0; !err && i < LOADER_MAPS; i++) {
		if (prog->map_fd[i] < 0 && !strcmp(info.name, maps[i].name) &&
		    info.value_size == maps[i].value_size) {
			prog->map_fd[i] = fd;
			prog->map_id[i] = id;
			return 0;
		}
	}
	close(fd);
	return err;
}

static int inspect_program(struct loader_program *prog, struct bpf_prog_info *info)
{
	__u32 ids[MAX_PROGRAM_MAPS] = {}, len = sizeof(*info);
	int fd = bpf_prog_get_fd_by_id(prog->prog_id), err;

	if (fd < 0)
		return fd;
	*info = (struct bpf_prog_info){ .nr_map_ids = ARRAY_SIZE(ids), .map_ids = (uintptr_t)ids };
	err = bpf_obj_get_info_by_fd(fd, info, &len);
	for (size_t i = 0; !err && i < min(info->nr_map_ids, ARRAY_SIZE(ids)); i++)
		err = open_map(prog, ids[i]);
	info->map_ids = 0;
	close(fd);
	return err;
}

static bool has_every_map(const struct loader_program *prog)
{
	for (int i = 0; i < LOADER_MAPS; i++)
		if (prog->map_fd[i] < 0 && i != LOADER_MAP_QUEUES)
			return false;
	return true;
}

/* -EAGAIN: it is libxdp's dispatcher. */
static int check_program(struct loader_program *prog, int ifindex, char why[LOADER_WHY_LEN])
{
	struct ifname name = why_ifname(ifindex);
	struct bpf_prog_info info;
	int err = inspect_program(prog, &info);

	if (err)
		return why_errno(why, err, "inspect the interface's XDP program");
	if (!prog->dispatcher_id && !strcmp(info.name, DISPATCHER_NAME))
		return -EAGAIN;
	if (strncmp(info.name, XROCE_PROGRAM_PREFIX, strlen(XROCE_PROGRAM_PREFIX)) != 0)
		return why_printf(
			why, -EEXIST,
			"%s has another XDP program, \"%s\" (id %u); stop whatever attached it, or remove it with `ip link set dev %s %s off`",
			name.text, info.name, info.id, name.text,
			prog->mode == LOADER_MODE_NATIVE ? "xdp" : "xdpgeneric");
	if (strcmp(info.name, XROCE_PROGRAM_NAME) != 0 || !has_every_map(prog))
		return why_printf(
			why, -EPROTO,
			"%s has the XDP program of another version of xroce (%s, where this one has the maps of %s); remove it with `xroce detach %s`",
			name.text, info.name, XROCE_PROGRAM_NAME, name.text);
	return 0;
}

int loader_adopt(struct loader_program *prog, int ifindex, char why[LOADER_WHY_LEN])
{
	struct loader_program found;
	int err;

	why_listen_to_libbpf();
	reset(prog);
	prog->ifindex = ifindex;
	err = find_program(prog, ifindex, why) ?: check_program(prog, ifindex, why);
	if (err == -EAGAIN)
		err = dispatcher_find(prog, why) ?: check_program(prog, ifindex, why);
	if (err) {
		found = *prog;
		loader_release(prog);
		prog->ifindex = ifindex;
		prog->prog_id = found.prog_id;
		prog->dispatcher_id = found.dispatcher_id;
		prog->mode = found.mode;
	}
	return err;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Loading the embedded program, and putting it on and taking it off an interface. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/if_link.h>
#include <unistd.h>

#include "bpf/xroce.skel.h"
#include "loader/device.h"
#include "loader/dispatcher.h"
#include "loader/why.h"

static __u32 mode_flag(enum loader_mode mode)
{
	return mode == LOADER_MODE_NATIVE ? XDP_FLAGS_DRV_MODE : XDP_FLAGS_SKB_MODE;
}

/* With link_fd, for as long as that descriptor is open; without, until someone detaches it. */
static int attach_in_mode(int prog_fd, int ifindex, enum loader_mode mode, int *link_fd,
			  char why[LOADER_WHY_LEN])
{
	LIBBPF_OPTS(bpf_link_create_opts, opts, .flags = mode_flag(mode));
	int ret;

	why_listen_to_libbpf();
	if (link_fd)
		ret = *link_fd = bpf_link_create(prog_fd, ifindex, BPF_XDP, &opts);
	else
		ret = bpf_xdp_attach(ifindex, prog_fd,
				     mode_flag(mode) | XDP_FLAGS_UPDATE_IF_NOEXIST, NULL);
	return ret < 0 ? why_attach_failed(why, ret, ifindex, mode) : 0;
}

static int attach_alone(int ifindex, enum loader_mode mode, int *link_fd, char why[LOADER_WHY_LEN])
{
	char generic_why[LOADER_WHY_LEN];
	int prog_fd, err = loader_check_mode(ifindex, mode, why);
	struct xroce_bpf *skel;

	if (err)
		return err;
	skel = xroce_bpf__open_and_load();
	if (!skel)
		return why_load_failed(why, -errno);
	prog_fd = bpf_program__fd(skel->progs.XROCE_PROGRAM);
	why[0] = '\0';
	mode = device_choose_mode(ifindex, mode);
	err = attach_in_mode(prog_fd, ifindex,
			     mode == LOADER_MODE_GENERIC ? mode : LOADER_MODE_NATIVE, link_fd, why);
	/* Drivers refuse with many errors. If generic mode works, why keeps the refusal. */
	if (err && mode == LOADER_MODE_PREFER_NATIVE)
		err = attach_in_mode(prog_fd, ifindex, LOADER_MODE_GENERIC, link_fd, generic_why);
	xroce_bpf__destroy(skel);
	return err && mode == LOADER_MODE_PREFER_NATIVE ? why_printf(why, err, "%s", generic_why)
							: err;
}

static int join_dispatcher(const struct loader_program *found, char why[LOADER_WHY_LEN])
{
	int err = loader_check_mode(found->ifindex, found->mode, why);
	struct xroce_bpf *skel;

	if (err)
		return err;
	skel = xroce_bpf__open();
	if (!skel)
		return why_load_failed(why, -errno);
	why[0] = '\0';
	err = dispatcher_add(found, skel->obj, why);
	xroce_bpf__destroy(skel);
	return err;
}

/* After loader_adopt() has given -ENOENT. */
static int load_and_attach(const struct loader_program *found, enum loader_mode mode, int *link_fd,
			   char why[LOADER_WHY_LEN])
{
	return found->dispatcher_id ? join_dispatcher(found, why)
				    : attach_alone(found->ifindex, mode, link_fd, why);
}

/* Generic XDP turns LRO and hardware GRO off, and the kernel leaves them so. */
static struct loader_offloads lost_offloads(int ifindex, struct loader_offloads before)
{
	struct loader_offloads after = device_offloads(ifindex);

	for (size_t i = 0; i < ARRAY_SIZE(before.words); i++)
		before.words[i] &= ~after.words[i];
	return before;
}

int loader_acquire(struct loader_program *prog, int ifindex, enum loader_mode mode,
		   char why[LOADER_WHY_LEN])
{
	struct loader_offloads offloads = device_offloads(ifindex);
	int link_fd = -1, err;

	why[0] = '\0';
	err = loader_adopt(prog, ifindex, why) ?: loader_check_mode(ifindex, prog->mode, why);
	if (err == -ENOSYS)
		loader_release(prog);
	if (err != -ENOENT)
		return err;
	err = load_and_attach(prog, mode, &link_fd, why);
	if (err)
		return err;
	err = loader_adopt(prog, ifindex, why);
	prog->is_ours = true;
	prog->link_fd = link_fd;
	prog->lost = lost_offloads(ifindex, offloads);
	if (err)
		loader_retire(prog);
	return err;
}

void loader_retire(struct loader_program *prog)
{
	struct loader_program was = *prog;
	char why[LOADER_WHY_LEN];

	loader_release(prog);
	if (!was.is_ours)
		return;
	/* This fails if someone has removed it already. */
	if (was.dispatcher_id)
		dispatcher_remove(&was, why);
	device_enable_offloads(was.ifindex, &was.lost);
}

int loader_attach(int ifindex, enum loader_mode mode, char why[LOADER_WHY_LEN])
{
	struct loader_program prog;
	int err = loader_adopt(&prog, ifindex, why);

	if (err)
		return err == -ENOENT ? load_and_attach(&prog, mode, NULL, why) : err;
	why_printf(why, 0, "%s already has xroce's program, in %s mode", why_ifname(ifindex).text,
		   loader_mode_name(prog.mode));
	loader_release(&prog);
	return -EALREADY;
}

int loader_detach(int ifindex, char why[LOADER_WHY_LEN])
{
	LIBBPF_OPTS(bpf_xdp_attach_opts, opts);
	struct loader_program prog;
	int err = loader_adopt(&prog, ifindex, why);
	__u32 flags = mode_flag(prog.mode);

	if (err == -ENOENT)
		return why_printf(why, err, "%s has no XDP program %sto detach",
				  why_ifname(ifindex).text,
				  prog.dispatcher_id ? "of xroce's " : "");
	if (err && err != -EPROTO)
		return err;
	if (prog.dispatcher_id) {
		err = dispatcher_remove(&prog, why);
		loader_release(&prog);
		return err;
	}
	/* Naming the program spares one that has taken its place since. */
	opts.old_prog_fd = bpf_prog_get_fd_by_id(prog.prog_id);
	loader_release(&prog);
	if (opts.old_prog_fd < 0)
		return why_errno(why, opts.old_prog_fd, "open the XDP program");
	err = bpf_xdp_detach(ifindex, flags, &opts);
	close(opts.old_prog_fd);
	if (err == -EBUSY)
		return why_printf(
			why, err,
			"a running xroced attached the program on %s; stop the daemon, and the program goes with it",
			why_ifname(ifindex).text);
	return err ? why_errno(why, err, "detach the XDP program") : 0;
}

int loader_probe(char why[LOADER_WHY_LEN])
{
	struct xroce_bpf *skel;

	why_listen_to_libbpf();
	skel = xroce_bpf__open_and_load();
	if (!skel)
		return why_load_failed(why, -errno);
	xroce_bpf__destroy(skel);
	return 0;
}

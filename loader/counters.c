// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reading and adding to the XDP program's counters. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>

#include "bpf/tally.skel.h"
#include "loader/why.h"

/* The object declares every map; sharing them all is cheaper than creating the unused ones. */
static int load_with_maps(struct tally_bpf *skel, const struct loader_program *prog)
{
	for (int i = 0; i < LOADER_MAPS; i++) {
		struct bpf_map *map = bpf_object__find_map_by_name(skel->obj, loader_map_name(i));
		int err = prog->map_fd[i] < 0 ? 0 : bpf_map__reuse_fd(map, prog->map_fd[i]);

		if (err)
			return err;
	}
	return tally_bpf__load(skel);
}

int loader_load_tally(const struct loader_program *prog, char why[LOADER_WHY_LEN])
{
	struct tally_bpf *skel;
	int ret;

	why_listen_to_libbpf();
	skel = tally_bpf__open();
	if (!skel)
		return why_load_failed(why, -errno);
	ret = load_with_maps(skel, prog);
	if (ret) {
		why_load_failed(why, ret);
	} else {
		ret = fcntl(bpf_program__fd(skel->progs.xroce_tally), F_DUPFD_CLOEXEC, 0);
		if (ret < 0)
			ret = why_errno(why, -errno, "keep the tally program");
	}
	tally_bpf__destroy(skel);
	return ret;
}

int loader_tally(int tally_fd, const struct xroce_qp_stats *delta)
{
	struct xroce_qp_stats context = *delta; /* the kernel writes it back */
	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = &context, .ctx_size_in = sizeof(context));

	return bpf_prog_test_run_opts(tally_fd, &opts);
}

int loader_read_drops(int drops_fd, __u64 drops[XROCE_DROP_REASONS])
{
	for (__u32 reason = 0; reason < XROCE_DROP_REASONS; reason++) {
		int err = bpf_map_lookup_elem(drops_fd, &reason, &drops[reason]);

		if (err == -ENOENT)
			drops[reason] = 0;
		else if (err)
			return err;
	}
	return 0;
}

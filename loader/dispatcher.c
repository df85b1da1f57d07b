// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "loader/dispatcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xdp/libxdp.h>

#include "loader/why.h"

static __printf(2, 0) int on_libxdp_message(enum libxdp_print_level level, const char *fmt,
					    va_list args)
{
	return getenv("XROCE_BPF_DEBUG") ? vfprintf(stderr, fmt, args) : 0;
}

static int explain(char why[LOADER_WHY_LEN], int err, int ifindex, const char *action)
{
	return why_printf(
		why, -EEXIST,
		"%s has libxdp's dispatcher, but xroce cannot %s (%s); that needs the bpffs where its programs are pinned, and a libxdp as new as theirs; XROCE_BPF_DEBUG=1 shows more",
		why_ifname(ifindex).text, action, strerror(-err));
}

static enum xdp_attach_mode mode_of(const struct loader_program *prog)
{
	return prog->mode == LOADER_MODE_NATIVE ? XDP_MODE_NATIVE : XDP_MODE_SKB;
}

int dispatcher_find(struct loader_program *prog, char why[LOADER_WHY_LEN])
{
	const struct xdp_program *member = NULL;
	struct xdp_multiprog *all;
	int err;

	libxdp_set_print(on_libxdp_message);
	all = xdp_multiprog__get_from_ifindex(prog->ifindex);
	err = libxdp_get_error(all);
	if (err)
		return explain(why, err, prog->ifindex, "list its programs");
	prog->dispatcher_id = prog->prog_id;
	prog->prog_id = 0;
	while (!prog->prog_id && (member = xdp_multiprog__next_prog(member, all)))
		if (!strncmp(xdp_program__name(member), XROCE_PROGRAM_PREFIX,
			     strlen(XROCE_PROGRAM_PREFIX)))
			prog->prog_id = xdp_program__id(member);
	/* That is how libxdp shows a dispatcher whose pins it cannot find. */
	err = xdp_multiprog__is_legacy(all) ? -ENOENT : 0;
	xdp_multiprog__close(all);
	if (err)
		return explain(why, err, prog->ifindex, "list its programs");
	return prog->prog_id
		       ? 0
		       : why_printf(
				 why, -ENOENT,
				 "xroce is not among the XDP programs of %s; start xroced or run `xroce attach`",
				 why_ifname(prog->ifindex).text);
}

int dispatcher_add(const struct loader_program *found, struct bpf_object *object,
		   char why[LOADER_WHY_LEN])
{
	struct xdp_program *member = xdp_program__from_bpf_obj(object, "xdp.frags");
	int err = libxdp_get_error(member);

	if (!err) {
		err = xdp_program__attach(member, found->ifindex, mode_of(found), 0);
		xdp_program__close(member);
	}
	return err ? explain(why, err, found->ifindex, "join it") : 0;
}

int dispatcher_remove(const struct loader_program *prog, char why[LOADER_WHY_LEN])
{
	struct xdp_program *member = xdp_program__from_id(prog->prog_id);
	int err = libxdp_get_error(member);

	if (!err) {
		err = xdp_program__detach(member, prog->ifindex, mode_of(prog), 0);
		xdp_program__close(member);
	}
	return err ? explain(why, err, prog->ifindex, "leave it") : 0;
}

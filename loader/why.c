// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "loader/why.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/* The text of the last extended netlink acknowledgement, which libbpf only prints. */
static __thread char kernel_message[128];

static __printf(2, 0) int on_libbpf_message(enum libbpf_print_level level, const char *fmt,
					    va_list args)
{
	char line[256];
	va_list copy;

	if (level == LIBBPF_DEBUG)
		return 0;
	va_copy(copy, args);
	vsnprintf(line, sizeof(line), fmt, copy);
	va_end(copy);
	sscanf(line, "libbpf: Kernel error message: %127[^\n]", kernel_message);
	return getenv("XROCE_BPF_DEBUG") ? vfprintf(stderr, fmt, args) : 0;
}

void why_listen_to_libbpf(void)
{
	kernel_message[0] = '\0';
	libbpf_set_print(on_libbpf_message);
}

struct ifname why_ifname(int ifindex)
{
	struct ifname name;

	if (!if_indextoname(ifindex, name.text))
		snprintf(name.text, sizeof(name.text), "interface %d", ifindex);
	return name;
}

int why_printf(char why[LOADER_WHY_LEN], int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(why, LOADER_WHY_LEN, fmt, args);
	va_end(args);
	return err;
}

int why_errno(char why[LOADER_WHY_LEN], int err, const char *action)
{
	if (err == -EPERM)
		return why_printf(
			why, err,
			"no privilege to %s; run as root, or with CAP_SYS_ADMIN and CAP_NET_ADMIN",
			action);
	return why_printf(why, err, "cannot %s: %s", action, strerror(-err));
}

bool loader_kernel_at_least(unsigned int major, unsigned int minor)
{
	unsigned long running;
	struct utsname uts;
	char *rest;

	if (uname(&uts))
		return false;
	running = strtoul(uts.release, &rest, 10);
	if (running != major)
		return running > major;
	return *rest == '.' && strtoul(rest + 1, NULL, 10) >= minor;
}

int why_load_failed(char why[LOADER_WHY_LEN], int err)
{
	if (err == -EPERM)
		return why_errno(why, err, "load a BPF program");
	if (err == -ENOSYS)
		return why_printf(
			why, err,
			"this kernel has no BPF; use one built with CONFIG_BPF_SYSCALL and CONFIG_XDP_SOCKETS");
	if (!loader_kernel_at_least(LOADER_KERNEL_MAJOR, LOADER_KERNEL_MINOR))
		return why_printf(
			why, err,
			"this kernel is too old for xroce's BPF program; use Linux %d.%d or later",
			LOADER_KERNEL_MAJOR, LOADER_KERNEL_MINOR);
	return why_printf(
		why, err,
		"the kernel refused xroce's BPF program: %s; check that it has CONFIG_XDP_SOCKETS, and set XROCE_BPF_DEBUG=1 to see the verifier's log",
		strerror(-err));
}

int why_attach_failed(char why[LOADER_WHY_LEN], int err, int ifindex, enum loader_mode mode)
{
	const char *cause = kernel_message[0] ? kernel_message : strerror(-err);
	struct ifname name = why_ifname(ifindex);

	if (err == -EPERM)
		return why_errno(why, err, "attach an XDP program");
	if (err == -EBUSY || err == -EEXIST)
		return why_printf(
			why, err,
			"another XDP program holds %s or a device above it; `bpftool net` shows which, and it must be removed first",
			name.text);
	if (mode == LOADER_MODE_GENERIC)
		return why_printf(why, err, "cannot attach to %s in generic mode: %s", name.text,
				  cause);
	if (err == -ERANGE && !kernel_message[0])
		cause = "the MTU is too large for the driver";
	else if (err == -EOPNOTSUPP && !kernel_message[0])
		cause = "the driver has no XDP, or none with these settings";
	return why_printf(why, err, "cannot attach to %s in native mode: %s; use generic mode%s",
			  name.text, cause, strcasestr(cause, "MTU") ? " or lower the MTU" : "");
}

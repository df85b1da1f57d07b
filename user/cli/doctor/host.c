// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The checks of the host: kernel, privileges, port 4791, Soft-RoCE and libraries. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <linux/capability.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "cli/doctor/file.h"
#include "cli/interface.h"
#include "cli/run/exec.h"
#include "loader/loader.h"

#define UDP_HINT  "`xroced --link udp` works without"
#define FORBIDDEN "a seccomp filter or a security module forbids %s; allow that (" UDP_HINT ")"
/* Enough for as many packets in flight as on the XDP link. */
#define RECEIVE_BUFFER 4194304
/* The inode of the initial user namespace. */
#define PROC_USER_INIT_INO 0xeffffffdU

static void check_kernel(void)
{
	struct utsname uts = {};
	char jit[8];

	uname(&uts);
	if (!loader_kernel_at_least(LOADER_KERNEL_MAJOR, LOADER_KERNEL_MINOR))
		doctor_say(PROBLEM, "kernel",
			   "Linux %s is too old for the XDP link; use %d.%d or later (" UDP_HINT
			   ")",
			   uts.release, LOADER_KERNEL_MAJOR, LOADER_KERNEL_MINOR);
	else if (!loader_kernel_at_least(MULTI_BUFFER_KERNEL))
		doctor_say(NOTE, "kernel",
			   "Linux %s limits the path MTU to 2048; use %d.%d or later for 4096",
			   uts.release, MULTI_BUFFER_KERNEL);
	else
		doctor_say(FINE, "kernel", "Linux %s", uts.release);
	if (!strcmp(first_line("/proc/sys/net/core/bpf_jit_enable", jit, sizeof(jit)), "0"))
		doctor_say(
			NOTE, "kernel",
			"BPF is interpreted, which is slow; run `sysctl net.core.bpf_jit_enable=1`");
}

static bool in_user_namespace(void)
{
	struct stat ns;

	return !stat("/proc/self/ns/user", &ns) && ns.st_ino != PROC_USER_INIT_INO;
}

static bool check_privileges(bool daemon_runs)
{
	static const struct {
		int bit;
		const char *name;
	} needed[] = {
		{ CAP_SYS_ADMIN, " CAP_SYS_ADMIN" },
		{ CAP_NET_ADMIN, " CAP_NET_ADMIN" },
		{ CAP_NET_RAW, " CAP_NET_RAW" },
		{ CAP_IPC_LOCK, " CAP_IPC_LOCK" },
	};
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {};
	char lacking[64] = "", *end = lacking;
	bool confined = in_user_namespace();

	syscall(SYS_capget, &header, held);
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (!(held[CAP_TO_INDEX(needed[i].bit)].effective & CAP_TO_MASK(needed[i].bit)))
			end = stpcpy(end, needed[i].name);
	if (!lacking[0] && !confined)
		doctor_say(FINE, "privileges", "the capabilities that the XDP link needs");
	else if (daemon_runs)
		doctor_say(FINE, "privileges", "none are needed to use the running daemon");
	else if (confined)
		doctor_say(
			NOTE, "privileges",
			"capabilities in a user namespace do not count for the XDP link; use sudo outside it (" UDP_HINT
			")");
	else
		doctor_say(
			NOTE, "privileges",
			"the XDP link needs%s; use sudo, or grant them to the container (" UDP_HINT
			")",
			lacking);
	return !lacking[0] && !confined;
}

/* For a process that has the capabilities, so a refusal has another cause. */
static void check_xdp(void)
{
	int sock = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0), err;
	char why[LOADER_WHY_LEN];

	if (sock >= 0) {
		doctor_say(FINE, "AF_XDP", "available");
		close(sock);
	} else if (errno == EPERM || errno == EACCES) {
		doctor_say(PROBLEM, "AF_XDP", FORBIDDEN, "the address family");
	} else {
		doctor_say(
			PROBLEM, "AF_XDP", "%m%s (" UDP_HINT ")",
			errno == EAFNOSUPPORT
				? "; use a kernel with CONFIG_XDP_SOCKETS, and let any sandbox allow the family"
				: "");
	}
	err = loader_probe(why);
	if (err == -EPERM)
		doctor_say(PROBLEM, "BPF", FORBIDDEN, "loading programs");
	else if (err)
		doctor_say(PROBLEM, "BPF", "%s", why);
	else
		doctor_say(FINE, "BPF", "the kernel accepts xroce's program");
}

static void check_receive_buffer(void)
{
	char text[24];
	unsigned long limit =
		strtoul(first_line("/proc/sys/net/core/rmem_max", text, sizeof(text)), NULL, 10);

	/* Older kernels show the limit in the first network namespace only. */
	if (limit && limit < RECEIVE_BUFFER)
		doctor_say(
			NOTE, "UDP link",
			"a receive buffer of %lu bytes limits its speed; run `sysctl net.core.rmem_max=%d` on the host",
			limit, RECEIVE_BUFFER);
}

/* Binding the port to find out could make a daemon that is just starting fail. */
static bool port_is_listed(const char *table)
{
	FILE *file = fopen(table, "re");
	char line[256], port[8];
	bool found = false;

	while (file && !found && fgets(line, sizeof(line), file))
		found = sscanf(line, "%*s %*[0-9A-F]:%4s", port) == 1 &&
			strtoul(port, NULL, 16) == XROCE_UDP_PORT;
	if (file)
		fclose(file);
	return found;
}

static void check_port(bool daemon_runs)
{
	if (!port_is_listed("/proc/net/udp") && !port_is_listed("/proc/net/udp6"))
		doctor_say(FINE, "UDP port", "%d is free", XROCE_UDP_PORT);
	else if (daemon_runs)
		doctor_say(FINE, "UDP port", "%d is in use, as it is while xroced runs",
			   XROCE_UDP_PORT);
	else
		doctor_say(
			PROBLEM, "UDP port",
			"%d is taken; `ss -uanp 'sport = %d'` names the process%s", XROCE_UDP_PORT,
			XROCE_UDP_PORT,
			access("/sys/module/rdma_rxe", F_OK)
				? ""
				: ", and if it names none, unload Soft-RoCE with `modprobe -r rdma_rxe`");
}

/* Only Soft-RoCE's devices have a parent attribute. */
static void check_soft_roce(void)
{
	char device[64], parent[32];
	glob_t found;

	if (glob("/sys/class/infiniband/*/parent", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (sscanf(found.gl_pathv[i], "/sys/class/infiniband/%63[^/]", device) == 1)
			doctor_say(
				if_nametoindex(
					first_line(found.gl_pathv[i], parent, sizeof(parent)))
					? PROBLEM
					: NOTE,
				"Soft-RoCE",
				"%s on %s competes for RoCEv2 frames; remove it with `rdma link delete %s`",
				device, parent, device);
	globfree(&found);
}

static void check_library(const char *name, const char *package, enum finding if_missing)
{
	void *library = dlopen(name, RTLD_LAZY);

	if (library) {
		doctor_say(FINE, "libraries", "%s", name);
		dlclose(library);
	} else {
		doctor_say(if_missing, "libraries", "%s; install %s", dlerror(), package);
	}
}

static void check_libraries(void)
{
	char path[PATH_MAX];

	check_library("libibverbs.so.1", "libibverbs1", PROBLEM);
	check_library("librdmacm.so.1", "librdmacm1, which most programs connect through", NOTE);
	if (access("/etc/libibverbs.d/rxe.driver", R_OK))
		doctor_say(
			PROBLEM, "libraries",
			"libibverbs has no rxe provider, which xroce's devices use; install ibverbs-providers");
	else
		doctor_say(FINE, "libraries", "the rxe provider");
	fflush(stdout);
	if (run_locate_library(path))
		doctor_say(FINE, "libraries", "%s", path);
	else
		doctor_say(PROBLEM, "libraries",
			   "`xroce run` cannot use its preload library; see the message above");
}

enum xroce_link doctor_host(const struct rpc *daemon)
{
	enum xroce_link link = daemon ? interface_link(daemon) : XROCE_LINK_XDP;
	bool daemon_runs = daemon || daemon_is_listening();

	if (link != XROCE_LINK_UDP) {
		check_kernel();
		/* A daemon on the XDP link has shown what the kernel allows it. */
		if (!check_privileges(daemon_runs))
			link = daemon ? link : XROCE_LINK_UDP;
		else if (!daemon || link != XROCE_LINK_XDP)
			check_xdp();
	}
	if (link == XROCE_LINK_UDP && (daemon || !daemon_runs))
		check_receive_buffer();
	if (!daemon)
		check_port(daemon_runs);
	check_soft_roce();
	check_libraries();
	return link;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/sandbox.h"

#include <errno.h>
#include <grp.h>
#include <linux/bpf.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <pwd.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xroce/control.h>

#include "base/log.h"

#define NOBODY 65534

static bool change_user(int dir)
{
	const struct passwd *user = getpwnam(XROCE_SERVICE_USER);
	uid_t uid = user ? user->pw_uid : NOBODY;
	gid_t gid = user ? user->pw_gid : NOBODY;

	if (geteuid())
		return true;
	/* A user namespace may map no other user, and a container may withhold the capability. */
	if (fchown(dir, uid, gid))
		return errno == EINVAL || errno == EPERM;
	if (setgroups(0, NULL) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
		return errno == EPERM && !fchown(dir, 0, 0);
	return true;
}

bool sandbox_drop_privilege(int dir)
{
	cap_t none = cap_init();
	bool done;

	for (cap_value_t cap = 0; CAP_IS_SUPPORTED(cap); cap++)
		cap_drop_bound(cap); /* needs CAP_SETPCAP; no_new_privs has the same effect */
	/* Not dumpable, or another process of that user could take our clients' memory from us. */
	done = none && change_user(dir) && !cap_set_proc(none) &&
	       !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_DUMPABLE, 0) &&
	       !prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (!done)
		log_line("cannot drop privilege: %m");
	cap_free(none);
	return done;
}

/* By name, since each architecture has its own subset. */
static const char *const allowed[] = {
	/* clang-format off */
	/* The C library: memory, threads, time, exit */
	"brk", "munmap", "mremap", "madvise", "futex", "futex_time64", "sched_yield", "getpid", "gettid",
	"clock_gettime", "clock_gettime64", "clock_nanosleep", "rt_sigprocmask", "rt_sigaction",
	"rt_sigreturn", "restart_syscall", "set_robust_list", "rseq", "exit", "exit_group",
	/* Waiting */
	"epoll_create1", "epoll_wait", "epoll_pwait", "epoll_ctl", "timerfd_settime", "timerfd_settime64", "eventfd2",
	"setitimer", "getcpu", "getrusage", "sched_getaffinity",
	/* Clients: their sockets, rings and memory */
	"accept4", "getsockopt", "socketpair", "sendmsg", "recvmsg", "sendto", "recvfrom", "read", "write",
	"preadv", "pwritev", "close", "fcntl", "fcntl64", "fstatfs", "fstatfs64", "readlink",
	"readlinkat", "pidfd_open", "memfd_create", "ftruncate", "ftruncate64", "fallocate", "lseek",
	"_llseek", "getrandom", "shutdown", "getrlimit", "ugetrlimit", "fdatasync",
	/* The links, and multicast */
	"bind", "sendmmsg", "recvmmsg", "recvmmsg_time64", "uname",
	/* The sysfs tree, and process names */
	"openat", "mkdirat", "renameat", "renameat2", "unlinkat",
#ifdef XROCE_SANITIZE
	/* The sanitizers' reports and leak check */
	"clone", "ptrace", "prctl", "wait4", "getppid", "open", "getdents", "getdents64", "stat", "fstat",
	"newfstatat", "sigaltstack", "mmap", "mprotect", "pipe", "pipe2", "nanosleep", "ioctl", "tgkill",
#endif
	/* clang-format on */
};

static struct scmp_arg_cmp argument_is(unsigned int index, uint64_t value)
{
	return (struct scmp_arg_cmp){ .arg = index, .op = SCMP_CMP_EQ, .datum_a = value };
}

static int allow_if(scmp_filter_ctx filter, const char *name, struct scmp_arg_cmp condition)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name), 1,
				condition);
}

/* Threads, to replace a stalled one, but no processes. */
static int allow_threads(scmp_filter_ctx filter)
{
	uint32_t arch = seccomp_arch_native();
	struct scmp_arg_cmp is_thread = SCMP_CMP(arch == SCMP_ARCH_S390 || arch == SCMP_ARCH_S390X,
						 SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD);

	/* A filter cannot see the flags of clone3(). Given ENOSYS, the C library uses clone(). */
	return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0)
		       ?: allow_if(filter, "clone", is_thread);
}

static int add_rules(scmp_filter_ctx filter)
{
	static const int bpf_commands[] = { BPF_MAP_LOOKUP_ELEM, BPF_MAP_UPDATE_ELEM,
					    BPF_MAP_DELETE_ELEM, BPF_MAP_GET_NEXT_KEY,
					    BPF_PROG_TEST_RUN,	 BPF_OBJ_GET_INFO_BY_FD };
	static const char *const mappers[] = { "mmap", "mmap2", "mprotect" };
	static const int families[] = { AF_INET, AF_INET6 };
	/* Not SOL_PACKET, with which a packet socket makes an interface promiscuous. */
	static const int levels[] = { SOL_SOCKET,  IPPROTO_IP, IPPROTO_IPV6,
				      IPPROTO_UDP, SOL_XDP,    SOL_NETLINK };
	int err = 0;

	/* A rule with conditions is dropped if one without already covers the call. */
	for (size_t i = 0; !err && i < ARRAY_SIZE(allowed); i++)
		if (seccomp_syscall_resolve_name(allowed[i]) != __NR_SCMP_ERROR)
			err = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
					       seccomp_syscall_resolve_name(allowed[i]), 0);
	for (size_t i = 0; !err && i < ARRAY_SIZE(bpf_commands); i++)
		err = allow_if(filter, "bpf", argument_is(0, bpf_commands[i]));
	for (size_t i = 0; !err && i < ARRAY_SIZE(mappers); i++)
		err = allow_if(filter, mappers[i], SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
	/* For the UDP link, neighbours, groups and counting queues. It cannot connect or listen. */
	for (size_t i = 0; !err && i < ARRAY_SIZE(families); i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 2,
				       argument_is(0, families[i]),
				       SCMP_A1(SCMP_CMP_MASKED_EQ, 0xf, SOCK_DGRAM));
	for (size_t i = 0; !err && i < ARRAY_SIZE(levels); i++)
		err = allow_if(filter, "setsockopt", argument_is(1, levels[i]));
	err = err ?: allow_if(filter, "ioctl", argument_is(1, SIOCETHTOOL));
	err = err ?: allow_if(filter, "ioctl", argument_is(1, SIOCOUTQ));
	/* Only the caller's own. */
	err = err ?: allow_if(filter, "sched_setaffinity", argument_is(0, 0));
	err = err ?: allow_if(filter, "sched_setattr", argument_is(0, 0));
	err = err ?: allow_threads(filter);
	err = err ?: allow_if(filter, "pidfd_send_signal", argument_is(1, 0));	 /* sends none */
	err = err ?: allow_if(filter, "prlimit64", argument_is(2, 0));		 /* only to read */
	return err ? err : allow_if(filter, "tgkill", argument_is(0, getpid())); /* abort() */
}

bool sandbox_restrict_calls(bool with_process_vm)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int err = filter ? add_rules(filter) : -ENOMEM;

	if (!err && with_process_vm)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(process_vm_readv), 0)
			      ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW,
						  SCMP_SYS(process_vm_writev), 0);
	if (!err)
		err = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
	if (!err)
		err = seccomp_load(filter);
	if (err)
		log_line("cannot install the seccomp filter: %s", strerror(-err));
	seccomp_release(filter);
	return !err;
}

xroced(8) "xroce" "System Manager's Manual"

; SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# NAME

xroced - serve network interfaces as software RoCEv2 devices

# SYNOPSIS

*xroced* [_OPTION_]... _IFACE_...

# DESCRIPTION

*xroced* offers each _IFACE_ as a verbs device, named xroce0, xroce1 and so on,
to the programs in its network namespace that run under *xroce run*. It stays in
the foreground and logs to standard error. One daemon serves a namespace.

On the XDP link, a program checks each RoCEv2 frame's headers and ICRC and steers it to the
daemon's AF_XDP sockets. All other traffic passes. If xroce's program
is already on the interface, from *xroce attach* or from

	ip link set dev IFACE xdp obj /usr/lib/xroce/xroce.bpf.o sec xdp.frags

the daemon adopts it and leaves it there. Otherwise it attaches its own, which
goes when the daemon does. Where libxdp's dispatcher runs other programs, xroce's
joins them.

The UDP link uses ordinary sockets instead. It needs no privilege and works on any
kind of interface. A daemon that an ordinary user starts serves that user alone.

For the XDP link, start the daemon as root. Only a small parent process stays privileged. The
process that parses frames and serves programs runs as the user *xroce* (or
*nobody*, if there is no such user), with no capabilities and under a seccomp
filter.

GID 0 is the interface's link-local address, and GID 1 its first IPv4 address.
Path MTU 4096 needs jumbo frames and, on the XDP link, Linux 6.6.

RoCE has no authentication, and the XDP link bypasses this host's firewall. Serve
only networks that you trust.

# OPTIONS

*--link* *xdp*|*udp*
	How packets leave and arrive. By default the daemon uses XDP; where that is
	not allowed, an interface is not Ethernet or has another program, or XDP
	turns out to lose frames, it says so and uses UDP.

*--mode* *native*|*generic*
	Run the XDP program in the driver or in the network stack. The default is
	native if the driver has it, except on a veth from Linux 6.6, where generic
	mode gets whole batches and is faster, and on a bond or Hyper-V's netvsc.
	Native mode cannot work on a bond, and is refused.

*--no-batch*
	Send every packet by itself. By default, a peer that has answered a probe
	gets up to 128 packets at once, by segmentation offload.

*--workers* _N_
	The number of workers, which run the QPs; 1 by default. All the QPs of a verbs
	context belong to one worker.

*--cpus* _LIST_
	Pin the workers to these CPUs, as in 2,4-6.

*--busy-poll*
	Never sleep, and use the kernel's preferred busy polling. Each worker then
	needs a core of its own.

*--icrc-xdp-max* _BYTES_
	Check the ICRC of longer frames in the daemon, before they change any
	state, instead of in XDP. No frame goes unchecked.

*--rx-ring* _N_
	Receive buffers of 4 KiB for each queue, a power of two; 2048 by default.
	On the UDP link this sizes the socket's buffer, up to net.core.rmem_max.

*--tos* _N_
	The type of service, from 0 to 255, of the connections and groups of programs
	that use rdma_cm and do not set one, as Linux's default_roce_tos is. The
	accepting side takes the connecting side's. The default is 0.

*--group* _NAME_
	Let only root and this group use the devices. By default every user may.

*--loss* _PERCENT_, *--delay* _TIME_, *--jitter* _TIME_, *--reorder* _PERCENT_, *--duplicate* _PERCENT_, *--corrupt* _PERCENT_, *--rate* _RATE_, *--seed* _N_
	Start with a network fault, to try programs on a bad network. See *fault* in
	*xroce*(1), which lists it as fault 1 and can clear it.

*--private*
	Serve only this host's own addresses, with no interface and no privilege.
	This is how *xroce run* starts a private daemon.

*--ready-fd* _FD_
	Write a byte to this descriptor, and close it, once the devices can be used.
	It is an error if _FD_ is not open for writing.

*--help*, *--version*
	Print a summary of the options, or the version, and exit.

# SERVICE

Name the interfaces in _/etc/default/xroce_, as in

	XROCE_INTERFACES="eth0 eth1"++
XROCE_OPTIONS="--workers 2"

and run *systemctl enable --now xroced*. The service does not start while no
interface is named. Units ordered after _xroced.service_ start once the devices
exist.

The Debian package creates the user *xroce*. After *make install*, run
*systemd-sysusers* and *systemctl daemon-reload*.

# SIGNALS

SIGTERM, SIGINT and SIGHUP stop the daemon. Programs that are using a device get
IBV_EVENT_DEVICE_FATAL.

# EXIT STATUS

0 after a signal to stop, 2 for a usage error, and 1 for any other failure.

# ENVIRONMENT

*NOTIFY_SOCKET*
	Where to send READY=1 and STOPPING=1; see *sd_notify*(3).

*TMPDIR*
	Where the devices' sysfs tree goes if _/run/xroce_ cannot be used.

*XROCE_BPF_DEBUG*
	If set, show libbpf's messages, the verifier's log among them.

# FILES

_/etc/default/xroce_
	The service's interfaces and options.

_/run/xroce/_
	For each daemon, the files that programs see as /sys/class/infiniband.

_/usr/lib/xroce/xroce.bpf.o_
	The XDP program, for *ip-link*(8). The daemon has its own copy built in.
	After *make install* it is under _/usr/local_ by default.

# SEE ALSO

*xroce*(1), *bpftool-map*(8), *ibv_devinfo*(1)

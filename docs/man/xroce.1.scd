xroce(1) "xroce" "General Commands Manual"

; SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# NAME

xroce - run verbs programs on a software RoCEv2 device, and see what it does

# SYNOPSIS

*xroce* _COMMAND_ [_ARGUMENT_]...

*xroce* *--help* | *--version*

# DESCRIPTION

xroce is an RDMA device that needs neither hardware nor a kernel module.
*xroced*(8) serves it; *xroce* runs unmodified libibverbs and librdmacm programs
on it, manages its XDP program, and explains failures.

Every command takes *--help*. Those that ask the daemon ask the one in the
caller's network namespace or, under *xroce run --private*, the private one. Only
root sees the details of other users' QPs.

# COMMANDS

## run [--private [OPTION...]] -- COMMAND [ARGUMENT...]

Run a program, and its children, with xroce's preload library. They see xroce's
devices and not the kernel's. Static programs cannot use xroce, nor can those that
are setuid or have file capabilities; xroce warns of the latter two. *sudo*(8)
discards LD_PRELOAD, so it must come first: *sudo xroce run --* _COMMAND_.

*--private*
	Start a daemon for this command alone. It needs no privilege, and its xroce0
	reaches only this host's addresses; GID 1 is 127.0.0.1. Whatever the command
	leaves running is ended along with the daemon.

The other options need *--private*. If the command fails or is ended by a signal,
what *xroce why* says goes to standard error. A last line there always says how
much RDMA sent.

*--quiet*
	Print neither.

*--report* _DIR_
	Save why.txt, stats.json and trace.txt there: the diagnosis, the counters and
	the last events. The directory is made if need be.

*--loss* _PERCENT_, *--delay* _TIME_, *--jitter* _TIME_, *--reorder* _PERCENT_, *--duplicate* _PERCENT_, *--corrupt* _PERCENT_, *--rate* _RATE_, *--seed* _N_
	Have the daemon inject these network faults; see *xroced*(8).

The exit status is the command's; or 125 if xroce fails, 126 if the command cannot
be run, and 127 if it is not found.

## lab ACTION [ARGUMENT...]

Make up to 254 hosts on this machine: h1 to hN, at 192.0.2.1 upward, which is
GID 1. Each has its own network namespace, name, daemon and device, and programs
there have the preload library. Root gets the XDP link. Other users get the UDP
link, in a user namespace where they keep their uid.

*lab run* _N_ [_OPTION_]... *--* _COMMAND_ [_ARGUMENT_]...
	Make a lab, run the command on h1, and remove the lab and whatever runs in it.

*lab exec* [*--name* _NAME_] _HOST_ [[*--*] _COMMAND_ [_ARGUMENT_]...]
	Run a command on a host, which is given by name or address. Without *--* it
	stands in for *ssh*(1): the words are joined for /bin/sh, and with none $SHELL
	is run. ssh's common options and _USER_@ are accepted; *-n* empties the input,
	and the rest are ignored. *xroce-ssh* is another name for *xroce lab exec*.

*lab up* _N_ [_OPTION_]...
	Make a lab that stays.

*lab list*
	Show your labs.

*lab down* [*--name* _NAME_]
	Remove a lab and whatever runs in it.

*--name* _NAME_
	Which lab. *lab run* otherwise makes up a name. The others take $XROCE_LAB or
	else "default", except that *lab exec* takes your only lab if you have one.

*--quiet*, *--report* _DIR_
	For *lab run*, as for *run*. The files' names start with the host's, as in
	h2-why.txt, and h2-xroced.log is that daemon's log.

*--loss* _PERCENT_, *--delay* _TIME_, *--jitter* _TIME_, *--reorder* _PERCENT_, *--duplicate* _PERCENT_, *--corrupt* _PERCENT_, *--rate* _RATE_, *--seed* _N_
	Have every daemon inject these network faults; see *xroced*(8).

*lab run* and *lab exec* have the exit statuses of *run*.

## stats [--watch[=SECONDS]] [--json | --prometheus]

Show the devices' and QPs' counters, as a table by default.

*--watch*[=_SECONDS_]
	Repeat, by default every second. JSON is then one object a line.

*--json*
	Print every counter as JSON.

*--prometheus*
	Print every counter in Prometheus's text format.

## trace [--qp QPN] [--history] [--all]

Show what QPs have just done, and then follow them: state changes, work requests,
packets, keys, completions and CM messages. Every QP keeps its last 64 events,
up to its error if it has had one, even when nobody is tracing.

*--qp* _QPN_
	Only this QP, until it is destroyed.

*--history*
	Print what has been kept, and exit.

*--all*
	Include the last 16 QPs that were destroyed in good health. Those that were in
	trouble are always included.

## why [--json] [--since TIME] [QPN | --pid PID]

Say why a QP is stuck or has failed, with the evidence. _QPN_ is decimal, or
hexadecimal after 0x. Without one, list the QPs in trouble, the injected faults
and the calls that were refused. Live trouble comes first. Of what is over, repeats
are folded into the latest.

*--json*
	Print one JSON object, in which nothing is folded.

*--pid* _PID_
	Only this process's QPs and calls.

*--since* _TIME_
	How far back to look for what is over, as in 30s or 2h; 10min by default.

The exit status is 1 if a QP, a connection or the link is in trouble, 2 if there is
no answer, and otherwise 0.

## fault [FAULT [LIMIT...] | --clear [ID]]

Inject a fault into the running daemon. Alone, list those in force. Only root and the
user who started the daemon may change them. _TIME_ needs a unit: us, ms, s, min or h.

Network faults act on the packets that this host sends, and can be combined:

*--loss* _PERCENT_, *--duplicate* _PERCENT_, *--corrupt* _PERCENT_
	Drop this share, send it twice, or give it a bad ICRC.

*--delay* _TIME_, *--jitter* _TIME_
	Delay every packet, give or take the jitter, keeping the order.

*--reorder* _PERCENT_
	Hold this share for 1 ms, while later packets go ahead.

*--rate* _RATE_
	Send no faster than this, as in 500kbit, 100mbit or 1gbit. Packets that would
	queue for over 50 ms are dropped.

*--seed* _N_
	Choose which packets suffer.

Other faults:

*--partition*
	Let nothing pass to or from other hosts.

*--port-down*
	The same, and the port is down until the fault ends.

*--fail-qp* _STATUS_
	Fail QPs now. Each one's next completion has this status, such as
	RETRY_EXC_ERR, and the rest are flushed.

*--fatal*
	Raise IBV_EVENT_DEVICE_FATAL, and fail every QP.

*--fail-call* _VERB_ [*--errno* _NAME_] [*--nth* _N_]
	Fail every call of a verb, or only the Nth from now, by default with ENOMEM.
	_VERB_ is ibv_open_device, ibv_query_device, ibv_query_port,
	ibv_create_comp_channel, ibv_reg_mr, ibv_dereg_mr, ibv_attach_mcast or
	ibv_detach_mcast; a function that allocates, creates, modifies, resizes, queries,
	deallocates or destroys a PD, MW, CQ, QP, SRQ or AH; or rdma\_ and one of
	create_id, destroy_id, migrate_id, bind_addr, resolve_addr, resolve_route, listen,
	connect, accept, reject, disconnect, notify, set_option, join_multicast and
	leave_multicast.

Limits:

*--peer* _ADDRESS_, *--qp* _QPN_, *--device* _NAME_
	Only the traffic or the QPs with this peer, this QP of this host, or this device.

*--for* _TIME_
	End the fault after this long.

*--clear* [_ID_]
	End one fault now, or all.

## capture -w FILE [-c COUNT]

Record the frames sent, received and dropped, which *tcpdump*(8) cannot see.
Traffic within this host is included, and a dropped frame has the reason as its
comment. It needs root, unless the daemon is your own: a private one, or one on the
UDP link.

*-w*, *--write* _FILE_
	Write pcapng to _FILE_; - is standard output.

*-c*, *--count* _COUNT_
	Stop after so many frames, instead of at Ctrl-C.

## verify FILE

Check the RoCEv2 frames in a capture. For a bad ICRC, try the known causes and
name the one that fits. _FILE_ is pcap or pcapng, plain or compressed with gzip, xz,
zstd or lz4; - is standard input. Frames inside VXLAN, Geneve, GRE, ERSPAN and IP in
IP are checked too. RoCEv1 frames, fragments and frames that were cut short are
counted and named. A batch that was captured before segmentation counts as its
packets.

The exit status is 1 if a frame is bad, and 2 if the file is unreadable or no frame
could be checked.

## doctor [IFACE [--peer ADDRESS]]

Check that this machine and an interface can run xroce. Each problem comes with
its fix, and makes the exit status 1. Nothing is changed.

*--peer* _ADDRESS_
	Also have the running daemon probe the path to another host: with small
	packets, at each path MTU, and with a batch.

## attach [--native | --generic] IFACE

Attach the XDP program. It passes every frame until *xroced* adopts it, and stays
when the daemon ends. It runs in the driver if it can, else in the network stack.
On a veth, from Linux 6.6, the network stack is the faster and the default.

*--native*
	Fail rather than run in the network stack.

*--generic*
	Do not try the driver.

## detach IFACE

Remove the XDP program of any version of xroce, and no other program.

## status IFACE

Show an interface's XDP program, maps, daemon and dropped frames. Only root sees
the map ids, which are for *bpftool map dump id* _ID_. The exit status is 1 unless
xroce's program is attached, or the UDP link serves _IFACE_.

# EXIT STATUS

Except as stated above: 0 on success, 1 on failure, and 2 for a usage error.

# ENVIRONMENT

*LD_PRELOAD*, *ASAN_OPTIONS*
	*xroce run* appends its library to the first, and to the second the option
	that lets a program built with AddressSanitizer start behind it.

*XROCE_ALLOW_DUMPABLE*
	A program opens its own memory for *xroced*, which Linux refuses if it is not
	dumpable, as when its parent gave up root before *fork*(2). If this is 1 when
	the program starts, the library makes it dumpable for that one call. In that
	moment, other processes of its user can attach to it and gain lasting access
	to its memory, so use it only where the server has a user of its own.

*XROCE_TRUST_UNMAPPED*
	In a user namespace, as under rootless *bwrap*(1), a program cannot tell root's
	*xroced* from another user's, and refuses it. If this is 1, it accepts a daemon
	whose user is not mapped. That daemon gets the program's memory, so set it only
	if you trust every user of the network namespace.

*XROCE_LAB*
	The default of *--name*. It is set for the programs in a lab.

*XROCE_BPF_DEBUG*
	If set, show libbpf's messages, the verifier's log among them.

# EXAMPLES

Try RDMA without root:

	xroce run --private -- ibv_devinfo

Start an Open MPI job on four hosts of a lab:

	xroce lab run 4 -- mpirun --mca plm_rsh_agent xroce-ssh --host h1,h2,h3,h4 ./program

Cut one host of a lab off for five seconds:

	xroce lab exec h3 -- xroce fault --partition --for 5s

Measure bandwidth between two hosts that run *xroced*:

	server$ xroce run -- ib_write_bw -x 1++
client$ xroce run -- ib_write_bw -x 1 192.0.2.1

# SEE ALSO

*xroced*(8), *ibv_devinfo*(1), *rdma_cm*(7)

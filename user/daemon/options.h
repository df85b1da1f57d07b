/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* xroced's command line. */
#ifndef XROCE_DAEMON_OPTIONS_H
#define XROCE_DAEMON_OPTIONS_H

#include <sys/types.h>
#include <xroce/control.h>

#include "core/host.h"
#include "loader/loader.h"

#define RX_RING_MIN 64U
#define RX_RING_MAX 32768U

#define FALLBACK_NOTICE \
	"using the UDP link instead of XDP; `--link udp` asks for it, and `--link xdp` insists on XDP"

struct options {
	bool private;
	const char *ifnames[XROCE_MAX_DEVICES];
	int ifindexes[XROCE_MAX_DEVICES];
	uint32_t interface_count;

	enum xroce_link link;
	bool link_may_change; /* to UDP, since the command line has not asked for XDP */
	char fallback_cause[LOADER_WHY_LEN]; /* if it has changed at the start */
	bool batch;
	enum loader_mode mode;
	uint32_t workers;
	int cpus[HOST_MAX_WORKERS];
	uint32_t cpu_count;
	bool busy_poll;
	uint32_t icrc_xdp_max;
	uint32_t rx_ring; /* 0: by the number of queues */
	uint8_t tos;
	const char *group;
	gid_t gid;

	struct xroce_fault fault; /* to inject from the start */
	int ready_fd;
};

/* Exits after --help, --version or a mistake. */
void options_parse(struct options *options, int argc, char **argv);

#endif

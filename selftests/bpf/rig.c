// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "selftests/bpf/rig.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <linux/if_xdp.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define UMEM_CHUNK 4096

struct rig rig;

static int must(int ret, const char *what)
{
	if (ret < 0)
		err(EXIT_FAILURE, "%s", what);
	return ret;
}

static void update(enum loader_map map, const void *key, const void *value)
{
	must(bpf_map_update_elem(rig.prog.map_fd[map], key, value, BPF_ANY), loader_map_name(map));
}

/* A test run never delivers a frame, so the least socket that can be bound will do. */
static int open_socket(int ifindex)
{
	static uint8_t memory[1 << 16] __attribute__((aligned(1 << 16)));
	static const int rings[] = { XDP_UMEM_FILL_RING, XDP_UMEM_COMPLETION_RING, XDP_RX_RING };
	struct sockaddr_xdp addr = { .sxdp_family = AF_XDP, .sxdp_ifindex = ifindex };
	int fd = must(socket(AF_XDP, SOCK_RAW, 0), "AF_XDP socket"), entries = 1;
	struct xdp_umem_reg umem;

	memset(&umem, 0, sizeof(umem)); /* newer kernels have a field in the padding */
	umem.addr = (uintptr_t)memory;
	umem.len = sizeof(memory);
	umem.chunk_size = UMEM_CHUNK;
	must(setsockopt(fd, SOL_XDP, XDP_UMEM_REG, &umem, sizeof(umem)), "UMEM");
	for (size_t i = 0; i < ARRAY_SIZE(rings); i++)
		must(setsockopt(fd, SOL_XDP, rings[i], &entries, sizeof(entries)), "ring");
	must(bind(fd, (struct sockaddr *)&addr, sizeof(addr)), "bind");
	return fd;
}

static int on_report(void *unused, void *data, size_t len)
{
	memcpy(&rig.last_report, data, min(len, sizeof(rig.last_report)));
	rig.reports++;
	return 0;
}

void rig_open(void)
{
	char why[LOADER_WHY_LEN];
	const uint32_t queue = 0;
	int ifindex;

	must(unshare(CLONE_NEWNET), "new network namespace");
	ifindex = if_nametoindex("lo");
	if (loader_acquire(&rig.prog, ifindex, LOADER_MODE_GENERIC, why))
		errx(EXIT_FAILURE, "%s", why);
	rig.prog_fd = must(bpf_prog_get_fd_by_id(rig.prog.prog_id), "program");
	rig.reports = 0;
	rig.rejects = ring_buffer__new(rig.prog.map_fd[LOADER_MAP_REJECTS], on_report, NULL, NULL);
	must(rig.rejects ? 0 : -1, "ring buffer");
	rig.socket = open_socket(ifindex);
	update(LOADER_MAP_XSKS, &queue, &rig.socket);
	rig_configure((struct xroce_config){ .report_all = true });
	for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
		rig_add_address(sample_gid(SAMPLE_HOST, ipv6),
				XROCE_CLAIM_FRAMES | XROCE_CLAIM_BATCHES);
		rig_add_address(sample_gid(SAMPLE_GROUP, ipv6), XROCE_CLAIM_FRAMES);
	}
}

void rig_close(void)
{
	ring_buffer__free(rig.rejects);
	if (rig.socket >= 0)
		close(rig.socket);
	close(rig.prog_fd);
	loader_release(&rig.prog);
}

void rig_configure(struct xroce_config config)
{
	update(LOADER_MAP_CONFIG, &(uint32_t){ 0 }, &config);
}

void rig_add_address(union xroce_gid gid, uint32_t claim)
{
	update(LOADER_MAP_ADDRS, &gid, &claim);
}

void rig_add_qp(uint32_t qpn, enum xroce_service service, const union xroce_gid *peer)
{
	struct xroce_qp_filter filter = { .service = service, .connected = peer != NULL };

	if (peer)
		filter.peer = *peer;
	update(LOADER_MAP_QPS, &qpn, &filter);
	update(LOADER_MAP_QP_STATS, &qpn, &(struct xroce_qp_stats){ .qpn = qpn });
}

enum xdp_action rig_run_in_place(uint8_t *frame, size_t len)
{
	LIBBPF_OPTS(bpf_test_run_opts, opts, .data_in = frame, .data_size_in = len,
		    .data_out = frame, .data_size_out = len);

	must(bpf_prog_test_run_opts(rig.prog_fd, &opts), "test run");
	if (opts.data_size_out != len)
		errx(EXIT_FAILURE, "the program changed a frame's length");
	must(ring_buffer__consume(rig.rejects), "reports");
	return opts.retval;
}

enum xdp_action rig_run(const struct sample *s)
{
	struct sample after = *s;
	enum xdp_action action = rig_run_in_place(after.bytes, after.len);

	if (memcmp(after.bytes, s->bytes, s->len) != 0)
		errx(EXIT_FAILURE, "the program changed a frame");
	return action;
}

int rig_verdict(const struct sample *s)
{
	unsigned int before = rig.reports;
	enum xdp_action action = rig_run(s);

	if (action == XDP_ABORTED || action == XDP_TX ||
	    rig.reports - before != (action == XDP_DROP))
		errx(EXIT_FAILURE, "action %d came with %u reports", action, rig.reports - before);
	return action == XDP_DROP   ? (int)rig.last_report.reason
	       : action == XDP_PASS ? PASSED
				    : REDIRECTED;
}

struct xroce_qp_stats rig_stats(uint32_t qpn)
{
	struct xroce_qp_stats stats;

	must(bpf_map_lookup_elem(rig.prog.map_fd[LOADER_MAP_QP_STATS], &qpn, &stats), "counters");
	return stats;
}

uint64_t rig_drops(enum xroce_drop_reason reason)
{
	__u64 drops[XROCE_DROP_REASONS];

	must(loader_read_drops(rig.prog.map_fd[LOADER_MAP_DROPS], drops), "drops");
	return drops[reason];
}

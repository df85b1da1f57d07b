// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Prints, as JSON, the nanoseconds that a frame costs in BPF: xroce's ICRC check, the same check by
 * slicing-by-8, and the whole XDP program. Each is the median of interleaved runs with warm caches.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "selftests/bench/icrc/icrc.skel.h"
#include "selftests/bpf/rig.h"

#define ROUNDS 11
#define REPEAT 10000

enum {
	SPARSE,
	SLICING,
	WHOLE,
	PROGRAMS
};

static uint32_t run(int prog_fd, const struct sample *s, int repeat, enum xdp_action expected)
{
	LIBBPF_OPTS(bpf_test_run_opts, opts, .data_in = s->bytes, .data_size_in = s->len,
		    .repeat = repeat);

	if (bpf_prog_test_run_opts(prog_fd, &opts))
		err(EXIT_FAILURE, "test run");
	if (opts.retval != expected)
		errx(EXIT_FAILURE, "a %zu-byte frame got action %u, not %u", s->len, opts.retval,
		     expected);
	return opts.duration;
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void measure(const int prog_fd[PROGRAMS], uint32_t payload)
{
	struct sample_spec spec = {
		.packet = { .opcode = XROCE_SEND_ONLY, .dest_qpn = SAMPLE_QPN, .len = payload }
	};
	int ns[PROGRAMS][ROUNDS], median[PROGRAMS];
	struct sample good, bad;

	sample_build(&good, &spec);
	bad = good;
	bad.bytes[bad.len / 2] ^= 1;
	for (int round = 0; round < ROUNDS; round++)
		for (int i = 0; i < PROGRAMS; i++)
			ns[i][round] = run(prog_fd[i], &good, REPEAT,
					   i == WHOLE ? XDP_REDIRECT : XDP_PASS);
	for (int i = 0; i < PROGRAMS; i++) {
		run(prog_fd[i], &bad, 1, XDP_DROP);
		qsort(ns[i], ROUNDS, sizeof(ns[i][0]), compare);
		median[i] = ns[i][ROUNDS / 2];
	}
	printf("  {\"payload\": %u, \"frame\": %zu, \"xroce_ns\": %d, \"slicing_by_8_ns\": %d, \"speedup\": %.2f, \"whole_program_ns\": %d}",
	       payload, good.len, median[SPARSE], median[SLICING],
	       (double)median[SLICING] / median[SPARSE], median[WHOLE]);
}

int main(void)
{
	static const uint32_t payloads[] = { 64, 128, 1024, 4096 };
	union xroce_gid peer = sample_gid(SAMPLE_PEER, false);
	struct icrc_bpf *skel;
	int prog_fd[PROGRAMS];

	rig_open();
	rig_add_qp(SAMPLE_QPN, XROCE_SERVICE_RC, &peer);
	skel = icrc_bpf__open_and_load();
	if (!skel)
		err(EXIT_FAILURE, "cannot load the programs; XROCE_BPF_DEBUG=1 shows why");
	prog_fd[SPARSE] = bpf_program__fd(skel->progs.sparse);
	prog_fd[SLICING] = bpf_program__fd(skel->progs.slicing);
	prog_fd[WHOLE] = rig.prog_fd;
	for (size_t i = 0; i < ARRAY_SIZE(payloads); i++) {
		puts(i ? "," : "[");
		measure(prog_fd, payloads[i]);
	}
	puts("\n]");
	icrc_bpf__destroy(skel);
	rig_close();
	return EXIT_SUCCESS;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The XDP program, on the loopback interface of a new network namespace, with its maps filled as
 * a daemon would. Frames reach it through BPF_PROG_TEST_RUN. Any failure here ends the process.
 */
#ifndef XROCE_SELFTESTS_BPF_RIG_H
#define XROCE_SELFTESTS_BPF_RIG_H

#include <linux/bpf.h>

#include "loader/loader.h"
#include "tests/unit/sample.h"

/* What became of a frame, besides an enum xroce_drop_reason. */
#define REDIRECTED FRAME_OK
#define PASSED	   FRAME_NOT_ROCE

struct rig {
	struct loader_program prog;
	int prog_fd, socket;
	struct ring_buffer *rejects;
	unsigned int reports;
	struct xroce_reject last_report;
};

extern struct rig rig;

/* Serves SAMPLE_HOST and SAMPLE_GROUP, with no QP, and has every drop reported. */
void rig_open(void);
void rig_close(void);

void rig_configure(struct xroce_config config);
void rig_add_address(union xroce_gid gid, uint32_t claim);

/* Create or replace a QP, with its counters at zero. peer may be NULL. */
void rig_add_qp(uint32_t qpn, enum xroce_service service, const union xroce_gid *peer);

/* Run the program and collect its reports. */
enum xdp_action rig_run(const struct sample *s);
/* The same for a frame that the program may change. */
enum xdp_action rig_run_in_place(uint8_t *frame, size_t len);

/* REDIRECTED, PASSED or the reason for the drop. */
int rig_verdict(const struct sample *s);

struct xroce_qp_stats rig_stats(uint32_t qpn);
uint64_t rig_drops(enum xroce_drop_reason reason);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the cmocka programs here share. Each case gets a fresh program and empty maps. */
#ifndef XROCE_SELFTESTS_BPF_CASES_H
#define XROCE_SELFTESTS_BPF_CASES_H

#include <setjmp.h>
#include <stdarg.h>

#include "selftests/bpf/rig.h"
#include "wire/bytes.h"

#include <cmocka.h>

static inline int case_setup(void **state)
{
	rig_open();
	return 0;
}

static inline int case_teardown(void **state)
{
	rig_close();
	return 0;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, case_setup, case_teardown)

#define assert_verdict(sample, verdict) assert_int_equal(rig_verdict(sample), verdict)

static inline struct sample_spec send_only(uint32_t len)
{
	return (struct sample_spec){
		.packet = { .opcode = XROCE_SEND_ONLY, .dest_qpn = SAMPLE_QPN, .len = len }
	};
}

/* Build the frame, and create the connected QP that it is good for. */
static inline void prepare(struct sample *s, struct sample_spec spec)
{
	union xroce_gid peer = sample_gid(SAMPLE_PEER, spec.ipv6);

	sample_build(s, &spec);
	rig_add_qp(SAMPLE_QPN, spec.packet.opcode & XROCE_SERVICE_MASK, &peer);
}

#endif

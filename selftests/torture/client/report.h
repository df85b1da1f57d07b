/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Failures, and the counts of what has been checked. */
#ifndef XROCE_TORTURE_REPORT_H
#define XROCE_TORTURE_REPORT_H

#include <errno.h>

#include "base/util.h"

/* clang-format off */
#define TALLIES(X) \
	X(send) X(send_with_imm) X(send_with_inv) X(write) X(write_with_imm) X(read) \
	X(compare_and_swap) X(fetch_and_add) X(atomic_write) X(bind_mw) X(local_inv) \
	X(inline_data) X(several_sges) X(unsignalled) X(fenced) X(empty_messages) \
	X(megabyte_messages) X(uc_messages) X(ud_messages) X(srq_messages) X(cq_events) \
	X(rounds_with_1_qp) X(rounds_with_2000_qps) X(rounds_aborted) \
	X(relaxed_regions) X(on_demand_regions) \
	X(mtu_256) X(mtu_512) X(mtu_1024) X(mtu_2048) X(mtu_4096) X(ipv4) X(ipv6) \
	X(flushes) X(objects_churned) X(mmap_lock_holds) X(forks) X(bytes)
/* clang-format on */

#define TALLY_CONSTANT(name) TALLY_##name,
enum tally {
	TALLIES(TALLY_CONSTANT) TALLY_COUNT
};

void tally_add(enum tally tally, uint64_t amount);
void tally_print(void);

/* Say what this thread is doing, for the message if it fails. */
__printf(1, 2) void report_activity(const char *format, ...);
__attribute__((noreturn)) __printf(1, 2) void fail(const char *format, ...);

#define check(condition)                                                                \
	do {                                                                            \
		if (!(condition))                                                       \
			fail("%s:%d: %s is false: %m", __FILE__, __LINE__, #condition); \
	} while (0)

/* For a call that returns an error number. */
#define check_ok(call)                                                    \
	do {                                                              \
		int error_ = (call);                                      \
		if (error_) {                                             \
			errno = error_ > 0 ? error_ : errno;              \
			fail("%s:%d: %s: %m", __FILE__, __LINE__, #call); \
		}                                                         \
	} while (0)

#endif

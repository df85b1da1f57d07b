/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One-line messages on standard error, behind the program's name. Safe from any thread. */
#ifndef XROCE_BASE_LOG_H
#define XROCE_BASE_LOG_H

#include "base/util.h"

/* Tests that provoke errors by the thousand turn this on. */
extern bool log_quiet;

/* If set, takes each whole line in place of standard error. */
extern void (*log_output)(const char *line, size_t len);

void log_line(const char *fmt, ...) __printf(1, 2);

struct log_limit {
	uint64_t window_end;
	uint32_t printed, suppressed;
};

void log_with_limit(struct log_limit *limit, const char *fmt, ...) __printf(2, 3);

/* For anything a peer or a client can cause at will. Each call site has its own allowance. */
#define log_limited(...)                              \
	do {                                          \
		static struct log_limit limit_;       \
		log_with_limit(&limit_, __VA_ARGS__); \
	} while (0)

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A program made of cases, of which its argument picks one. Each runs in a process of its own. */
#ifndef XROCE_TESTS_PRELOAD_CASE_H
#define XROCE_TESTS_PRELOAD_CASE_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"

void case_register(const char *name, void (*run)(void));

#define CASE(name)                                                     \
	static void name(void);                                        \
	static __attribute__((constructor)) void register_##name(void) \
	{                                                              \
		case_register(#name, name);                            \
	}                                                              \
	static void name(void)

_Noreturn void case_fail(const char *file, int line, const char *condition);

#define CHECK(condition) ((condition) ? (void)0 : case_fail(__FILE__, __LINE__, #condition))
/* The call fails with -1 or NULL, and this errno. */
#define FAILS(call, err)   CHECK((call) == -1 && errno == (err))
#define REFUSED(call, err) CHECK(!(call) && errno == (err))

/* The test's timeout bounds the wait. */
#define AWAIT(condition)     \
	while (!(condition)) \
	usleep(1000)

/* Tell the test how far the case has got. */
void announce(const char *line);
void expect_success(pid_t child);
/* Set `ulimit -v` so that this much more can be mapped. */
void leave_address_space(size_t room);
/* The entries of a directory, without . and .. */
int count_entries(const char *path);

#endif

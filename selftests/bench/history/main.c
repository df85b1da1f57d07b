// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Prints the nanoseconds of CPU time that a QP's always-on history takes to record one event. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "transport/qp.h"

#define EVENTS 20000000

int main(void)
{
	static struct engine engine;
	static struct qp qp = { .config.engine = &engine };
	clock_t start = clock();

	for (uint32_t i = 0; i < EVENTS; i++) {
		qp_trace(&qp, XROCE_TRACE_TX, i, i, i);
		/* As between packets, nothing may stay in a register or be left unwritten. */
		__asm__ volatile("" : : "r"(&qp), "r"(&engine) : "memory");
	}
	printf("%.3f\n", 1e9 / CLOCKS_PER_SEC * (clock() - start) / EVENTS);
	return EXIT_SUCCESS;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the scenarios share. */
#ifndef XROCE_TESTS_SIM_SCENARIO_H
#define XROCE_TESTS_SIM_SCENARIO_H

#include "tests/sim/sim.h"

#define MESSAGE		  65536
#define CROWD		  64
#define ACK_TIMEOUT(code) (UINT64_C(4096) << (code))
#define ROUND_TRIP	  (400 * USEC)
#define MTU		  1024

/* Lose the first few packets of a kind, with a PSN counted from the start of the message. */
struct trap {
	enum {
		REQUEST,
		RESPONSE,
		ACK,
		NAK
	} kind;
	uint32_t nth, times;
};

void expect(double value, double least, double most);
struct endpoint *start(const struct connection *connection);
/* Returns how long it took. */
uint64_t transfer(struct endpoint *ep, uint32_t opcode, uint32_t packets);
void set_traps(const struct endpoint *ep, const struct trap set[2]);
uint64_t transfer_with_traps(struct endpoint *ep, uint32_t opcode, const struct trap set[2]);
void post_messages(struct endpoint *ep, uint32_t opcode, uint32_t messages);
struct endpoint *stream(uint32_t from, uint32_t to, uint32_t opcode, uint32_t messages);
/* Returns the share of the port's rate that was put to good use. No QP may fail. */
double finish_crowd(uint32_t qps, uint32_t opcode, uint32_t mtu, uint32_t messages);

#endif

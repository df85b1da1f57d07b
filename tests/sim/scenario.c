// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/sim/scenario.h"

#include <stdio.h>

static struct trap traps[2];
static uint32_t base_psn;

static bool spring_traps(struct endpoint *from, struct packet *pkt)
{
	uint32_t kind = !(packet_flags(pkt) & XROCE_IS_RESPONSE) ? REQUEST
			: pkt->opcode != XROCE_ACKNOWLEDGE	 ? RESPONSE
			: pkt->syndrome & XROCE_AETH_KIND_MASK	 ? NAK
								 : ACK;

	for (struct trap *trap = traps; trap < traps + ARRAY_SIZE(traps); trap++) {
		if (trap->times && trap->kind == kind && pkt->psn == base_psn + trap->nth) {
			trap->times--;
			return false;
		}
	}
	return true;
}

void expect(double value, double least, double most)
{
	printf("%.3f\n", value);
	check(value >= least && value <= most);
}

struct endpoint *start(const struct connection *connection)
{
	sim_start(1, 2, 512);
	sim.link.delay = ROUND_TRIP / 2;
	return endpoint_connect(0, 1, connection);
}

uint64_t transfer(struct endpoint *ep, uint32_t opcode, uint32_t packets)
{
	uint64_t begun = sim.now;
	struct request *req =
		post_send(ep, (struct request){ .opcode = opcode, .length = packets * MTU });

	post_receives(ep->peer, 1);
	while (ep->completed < ep->posted) {
		check(sim.now < begun + 60 * SEC);
		sim_run(sim.now + ROUND_TRIP);
	}
	return req->completed_at - begun;
}

void set_traps(const struct endpoint *ep, const struct trap set[2])
{
	memcpy(traps, set, sizeof(traps));
	base_psn = ep->qp.req.max_psn;
	sim.link.tap = spring_traps;
}

uint64_t transfer_with_traps(struct endpoint *ep, uint32_t opcode, const struct trap set[2])
{
	uint64_t took;

	set_traps(ep, set);
	took = transfer(ep, opcode, 8);
	check(!traps[0].times && !traps[1].times);
	return took;
}

void post_messages(struct endpoint *ep, uint32_t opcode, uint32_t messages)
{
	while (messages--)
		post_send(ep, (struct request){ .opcode = opcode, .length = MESSAGE });
}

struct endpoint *stream(uint32_t from, uint32_t to, uint32_t opcode, uint32_t messages)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep;

	connection.attr.mtu = 4096;
	ep = endpoint_connect(from, to, &connection);
	post_messages(ep, opcode, messages);
	return ep;
}

double finish_crowd(uint32_t qps, uint32_t opcode, uint32_t mtu, uint32_t messages)
{
	struct connection connection = connection_defaults();
	uint32_t first = sim.endpoint_count;
	uint64_t begun = sim.now, end = 0;

	connection.attr.mtu = mtu;
	for (uint32_t i = 0; i < qps; i++)
		post_messages(endpoint_connect(0, 1, &connection), opcode, messages);
	sim_finish();
	for (uint32_t i = first; i < sim.endpoint_count; i += 2)
		end = max(end, sim.endpoints[i].requests[messages - 1].completed_at);
	return (double)qps * messages * MESSAGE * SEC / (end - begun) / sim.link.port_rate;
}

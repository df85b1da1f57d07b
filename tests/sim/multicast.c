// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* One multicast group, whose frames the switch copies to every host, the sender's included. */
#include "tests/sim/sim.h"

union xroce_gid multicast_gid(void)
{
	union xroce_gid ipv6 = { .raw = { 0xff, 0x0e, [10] = 0x0d, 0xb8, [15] = 1 } };

	return gid_is_ipv4(&sim.hosts[0].gid) ? gid_from_ipv4(htonl(0xe9fc0001)) : ipv6;
}

void multicast_post_receives(void)
{
	for (struct endpoint *ep = sim.endpoints; ep < sim.endpoints + sim.endpoint_count; ep++)
		if (ep->is_member)
			post_receive(ep, GRH_LEN + unreliable_limit(ep));
}

void multicast_sent(void)
{
	for (uint32_t i = 0; i < sim.endpoint_count; i++)
		sim.endpoints[i].datagrams_due += sim.endpoints[i].is_member;
}

void multicast_receive(struct host *host, const struct frame *frame)
{
	for (struct endpoint *ep = sim.endpoints; ep < sim.endpoints + sim.endpoint_count; ep++)
		if (ep->is_member && ep->host == host)
			qp_receive(&ep->qp, frame);
}

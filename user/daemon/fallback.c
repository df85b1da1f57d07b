// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/fallback.h"

#include <stdio.h>

#include "base/log.h"
#include "daemon/supervisor.h"
#include "net/route.h"

/* One loss may come from a change that netlink is about to announce. Two within this time do not.
 */
#define CONFIRM_WITHIN (10 * SEC)

static void count_undelivered(struct devices *devices, struct xdp_port *xdp)
{
	struct deafness *deafness = &devices->net.deafness;
	uint64_t frames = xdp_port_count_undelivered(xdp);

	if (!frames)
		return;
	devices->host->counters.xdp_undelivered += frames;
	deafness->at = clock_now();
	snprintf(
		deafness->cause, sizeof(deafness->cause),
		"the kernel does not deliver frames that XDP steers to the sockets on %s, as happens if the program also runs on a device below it",
		xdp->port->netdev.name);
	log_limited("%s", deafness->cause);
}

/* The ports stay active, and the QPs resend what is lost meanwhile. */
static void change_to_udp(struct devices *devices)
{
	struct net *net = &devices->net;

	log_line(FALLBACK_NOTICE);
	for (struct port *port = net->ports; port < net->ports + net->port_count; port++) {
		xdp_port_close(&devices->all[port->index].xdp);
		PORT_SET(port, link, XROCE_LINK_UDP);
	}
	supervisor_leave_xdp(devices->all->xdp.supervisor);
	missed_stop(net);
	for (struct port *port = net->ports; port < net->ports + net->port_count; port++)
		if (port->netdev.present)
			net->ops->link_changed(net, port);
	timer_arm(net->timers, &net->refresh_timer, 0);
	routes_look_up_again(net);
}

void fallback_check(struct devices *devices)
{
	struct net *net = &devices->net;
	uint64_t previous = devices->suspected_at;

	if (net->ports->link != XROCE_LINK_XDP)
		return;
	missed_check(net);
	for (uint32_t i = 0; i < net->port_count; i++)
		count_undelivered(devices, &devices->all[i].xdp);
	if (net->deafness.at <= max(previous, devices->changed_at))
		return;
	devices->suspected_at = net->deafness.at;
	if (devices->datapath->options->link_may_change && previous > devices->changed_at &&
	    net->deafness.at - previous < CONFIRM_WITHIN)
		change_to_udp(devices);
}

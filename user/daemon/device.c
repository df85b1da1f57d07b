// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/device.h"

#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "core/sysfs.h"
#include "daemon/udp_port.h"
#include "net/netdev.h"
#include "ucma/ucma.h"
#include "uverbs/context.h"

#define RETRY_MIN (20 * MSEC)
#define RETRY_MAX (30 * SEC)

static struct devices *devices_of(struct net *net)
{
	return container_of(net, struct devices, net);
}

static void pause_workers(struct net *net)
{
	host_pause(devices_of(net)->host);
}

static void resume_workers(struct net *net)
{
	host_resume(devices_of(net)->host);
}

static void set_active(struct devices *devices, struct port *port, bool is_up)
{
	bool active = is_up && !faults_find_port_down(&devices->host->faults, port->index);
	bool changed = port->active != active;

	devices->all[port->index].is_up = is_up;
	if (changed)
		PORT_SET(port, active, active);
	sysfs_write_device(devices->sysfs, port);
	if (!changed)
		return;
	port->link_downs += !active;
	contexts_port_event(devices->host, port,
			    active ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
	if (port->ifindex)
		log_line("%s: the port is %s", port->name, active ? "active" : "down");
}

/* An attempt can load a program, so they back off. Another's program is left until it goes. */
static void plan_retry(struct devices *devices, struct device *device)
{
	if (!device->last_error || device->last_error == -EEXIST || device->last_error == -EPROTO) {
		device->retry_delay = 0;
		return;
	}
	device->retry_delay = min(max(2 * device->retry_delay, RETRY_MIN), RETRY_MAX);
	timer_arm(devices->host->timers, &device->retry, clock_now() + device->retry_delay);
}

static void note_change(struct devices *devices)
{
	missed_skip(&devices->net);
	devices->changed_at = clock_now();
}

static void link_changed(struct net *net, struct port *port)
{
	struct devices *devices = devices_of(net);
	struct device *device = &devices->all[port->index];

	timer_cancel(devices->host->timers, &device->retry);
	if (!port->netdev.present) {
		log_line("%s: the interface %s is gone", port->name, port->netdev.name);
		xdp_port_close(&device->xdp);
		set_active(devices, port, false);
		contexts_port_deleted(devices->host, port);
		ucma_port_changed(devices->host, port);
		return;
	}
	device->last_error = port->link == XROCE_LINK_UDP
				     ? udp_port_update(port, devices->datapath, device->last_error)
				     : xdp_port_update(&device->xdp);
	set_active(devices, port, !device->last_error && port->netdev.running);
	plan_retry(devices, device);
	note_change(devices);
}

static void retry(struct timer *timer)
{
	struct port *port = container_of(timer, struct device, retry)->port;

	port->netdev.xdp_prog_id = port_query_program(port);
	link_changed(port->net, port);
}

static void gids_changed(struct net *net, struct port *port)
{
	struct devices *devices = devices_of(net);

	note_change(devices);
	sysfs_write_gids(devices->sysfs, port);
	contexts_port_event(devices->host, port, IBV_EVENT_GID_CHANGE);
	ucma_port_changed(devices->host, port);
	if (!port->ifindex)
		set_active(devices, port, true);
	else if (port->link == XROCE_LINK_UDP && port->queue_count && port->netdev.present)
		link_changed(net, port);
}

static void route_settled(struct net *net, struct route *route)
{
	ucma_route_settled(devices_of(net)->host, route);
}

const struct net_ops devices_net_ops = {
	.link_changed = link_changed,
	.gids_changed = gids_changed,
	.route_settled = route_settled,
	.pause_workers = pause_workers,
	.resume_workers = resume_workers,
};

void devices_init(struct devices *devices, struct datapath *datapath, struct loop *loop,
		  int supervisor, int sysfs)
{
	const struct options *options = datapath->options;
	struct net *net = &devices->net;

	devices->host = datapath->host;
	devices->datapath = datapath;
	devices->sysfs = sysfs;
	memcpy(net->deafness.cause, options->fallback_cause, sizeof(net->deafness.cause));
	net->port_count = options->private ? 1 : options->interface_count;
	for (uint32_t i = 0; i < net->port_count; i++) {
		struct port *port = &net->ports[i];

		*port = (struct port){ .net = net,
				       .index = i,
				       .ifname = options->ifnames[i],
				       .ifindex = options->ifindexes[i],
				       .link = options->link };
		snprintf(port->name, sizeof(port->name), "xroce%u", i);
		devices->all[i].port = port;
		devices->all[i].xdp = (struct xdp_port){
			.port = port, .datapath = datapath, .loop = loop, .supervisor = supervisor
		};
		timer_init(&devices->all[i].retry, retry);
	}
	if (options->private) {
		net->ports[0].netdev = (struct netdev_state){
			.name = "lo", .mac = { 2, 0, 0, 0, 0, 1 }, .present = true, .running = true
		};
		net->ports[0].active_mtu = XROCE_MAX_MTU;
	}
}

bool devices_are_usable(const struct devices *devices)
{
	for (uint32_t i = 0; i < devices->net.port_count; i++)
		if (devices->all[i].last_error || !devices->net.ports[i].netdev.present)
			return false;
	return true;
}

void devices_follow_faults(struct net *net)
{
	struct devices *devices = devices_of(net);

	for (uint32_t i = 0; i < net->port_count; i++)
		if (devices->all[i].is_up)
			set_active(devices, &net->ports[i], true);
}

void devices_check(struct devices *devices)
{
	for (uint32_t i = 0; i < devices->net.port_count; i++) {
		struct device *device = &devices->all[i];
		const struct port *port = device->port;

		if (port->link == XROCE_LINK_XDP && port->netdev.present &&
		    xdp_port_is_stale(&device->xdp))
			timer_arm(devices->host->timers, &device->retry, 0);
	}
}

void devices_close(struct devices *devices)
{
	for (uint32_t i = 0; i < devices->net.port_count; i++)
		xdp_port_close(&devices->all[i].xdp);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The path to another host, which the daemon probes. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "cli/interface.h"
#include "wire/gid.h"

#define ROUND_US 25000
/* Without a new answer. The daemon gives a neighbour 1.2 s. */
#define ROUNDS_IN_VAIN 60

static bool has(const struct xroce_path_state *state, enum xroce_probe kind)
{
	return state->answered & 1U << kind;
}

/* The longest probe that was answered, with all the shorter ones. */
static uint32_t proved_mtu(const struct xroce_path_state *state)
{
	uint32_t kind = XROCE_PROBE_SMALL;

	while (kind < XROCE_PROBE_LARGEST && has(state, kind + 1))
		kind++;
	return XROCE_MIN_MTU << kind;
}

static bool is_complete(const struct xroce_path_state *state)
{
	return has(state, XROCE_PROBE_SMALL) &&
	       (!has(state, XROCE_PROBE_ANY_LENGTH) || proved_mtu(state) == state->mtu) &&
	       (!state->batches || has(state, XROCE_PROBE_BATCH));
}

static int probe(const struct rpc *daemon, uint32_t device, const union xroce_gid *peer,
		 struct xroce_path_state *state)
{
	struct xroce_path_probe request = { .peer = *peer, .restart = true };
	struct rpc_call call = { .op = XROCE_PROBE_PATH,
				 .arg = device,
				 .body = &request,
				 .body_len = sizeof(request),
				 .reply = state,
				 .reply_size = sizeof(*state) };

	for (int in_vain = 0; in_vain < ROUNDS_IN_VAIN; request.restart = false) {
		uint32_t before = state->answered;
		int err = rpc_call(daemon->sock, &call);

		if (err || is_complete(state))
			return err;
		in_vain = state->answered == before ? in_vain + 1 : 0;
		usleep(ROUND_US);
	}
	return 0;
}

static void report_failure(const char *name, const char *peer, int err)
{
	if (err == -EOPNOTSUPP)
		doctor_say(PROBLEM, "peer", "the running xroced cannot probe; restart it");
	else if (err == -ENODEV)
		doctor_say(PROBLEM, "peer", "the route to %s is not by %s; see `ip route get %s`",
			   peer, name, peer);
	else if (err == -EHOSTUNREACH)
		doctor_say(
			PROBLEM, "peer",
			"the next hop to %s does not answer ARP or neighbour discovery; try `ping %s`",
			peer, peer);
	else if (err)
		doctor_say(PROBLEM, "peer", "cannot send to %s (%s); see `ip route get %s`", peer,
			   strerror(-err), peer);
	else
		doctor_say(
			PROBLEM, "peer",
			"%s does not answer; check that a current xroced runs there, that UDP port %d is open both ways, and what `xroce doctor` says there",
			peer, XROCE_UDP_PORT);
}

static void report_mtu(const char *name, const struct xroce_path_state *state)
{
	uint32_t mtu = proved_mtu(state);

	if (!has(state, XROCE_PROBE_ANY_LENGTH))
		doctor_say(
			NOTE, "path MTU",
			"the peer is not xroce, and answers no longer packets; try `rping -S 5000`");
	else if (mtu < state->mtu)
		doctor_say(
			PROBLEM, "path MTU",
			"%u is the largest that gets through, but programs here will use %u; allow an MTU of %u on the whole path, or run `ip link set dev %s mtu %u`",
			mtu, state->mtu, state->mtu + XROCE_LINUX_HEADER_ROOM, name,
			mtu + XROCE_LINUX_HEADER_ROOM);
	else
		doctor_say(FINE, "path MTU", "full-size packets of %u get there and back", mtu);
}

void doctor_peer(const char *name, int ifindex, const struct rpc *daemon,
		 const union xroce_gid *peer)
{
	struct xroce_path_state state = { 0 };
	struct xroce_device_info device;
	int err;

	if (!daemon && daemon_is_listening()) {
		doctor_say(NOTE, "peer", "not probed, since the daemon cannot be used from here");
		return;
	}
	if (!daemon || !interface_device(daemon, ifindex, &device)) {
		doctor_say(PROBLEM, "peer", "only a daemon can probe it; start `xroced %s`", name);
		return;
	}
	err = probe(daemon, device.index, peer, &state);
	if (err || !has(&state, XROCE_PROBE_SMALL)) {
		report_failure(name, gid_format(peer).text, err);
		return;
	}
	doctor_say(FINE, "peer", "%s answers small packets", gid_format(peer).text);
	report_mtu(name, &state);
	if (has(&state, XROCE_PROBE_BATCH))
		doctor_say(FINE, "batches", "they get through");
	else if (state.batches)
		doctor_say(
			NOTE, "batches",
			"they do not get through, so the peer gets single packets, which is slower");
	else
		doctor_say(FINE, "batches", "none are sent on this path");
}

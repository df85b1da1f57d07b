#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# RDMA between two network namespaces, with stock programs. Usage: demo.sh [BUILD_DIRECTORY]
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

build=${1:-build}
a=xroce-demo-$$-a
b=xroce-demo-$$-b

heading() {
	printf '\n== %s\n' "$*"
}

# Print a command, and run it.
show() {
	echo "\$ $*"
	"$@"
}

wait_until() {
	for _ in {1..400}; do
		"$@" && return
		sleep 0.05
	done
	echo "Gave up waiting for: $*" >&2
	return 1
}

has_device() {
	ip netns exec "$1" "$build/xroce" run -- ibv_devinfo 2>/dev/null | grep PORT_ACTIVE >/dev/null
}

is_listening() {
	[ -n "$(ip netns exec "$1" ss -Hltn sport = 18515)" ]
}

# Start a program as the server in one namespace, and then as the client in the other.
start_pair() {
	ip netns exec "$a" timeout --foreground 60 "$build/xroce" run -- "$@" >/dev/null &
	server=$!
	wait_until is_listening "$a"
	echo "\$ xroce run -- $* 192.0.2.1"
	ip netns exec "$b" timeout --foreground 60 "$build/xroce" run -- "$@" 192.0.2.1 &
	client=$!
}

finish_pair() {
	wait "$client"
	wait "$server"
}

# `bpftool map dump name` would show the maps of both namespaces, so find this one's by its id.
map_id() {
	local namespace=$1 name=$2 program maps

	program=$(ip -n "$namespace" -j link show eth0 | jq '.[0].xdp.prog.id')
	maps=$(bpftool -j prog show id "$program" | jq -c .map_ids)
	bpftool -j map show | jq ".[] | select(.name == \"$name\" and (.id | IN(${maps}[]))).id"
}

# QP 1 is the connection manager's.
read_counters() {
	bpftool map dump id "$1" | jq '.[].value | select(.qpn > 1)'
}

# A QP's counters go when it does, so read them while the client runs, and keep the latest.
watch_counters() {
	local stats=$1 proto=$2 dump

	while kill -0 "$client" 2>/dev/null; do
		dump=$(read_counters "$stats")
		[[ $dump != *'"rx_packets": '[1-9]* ]] || received=$dump
		dump=$(read_counters "$proto")
		[[ $dump != *'"tx_packets": '[1-9]* ]] || sent=$dump
		sleep 0.2
	done
}

clean_up() {
	local running

	mapfile -t running < <(jobs -pr)
	[ ${#running[@]} -eq 0 ] || kill "${running[@]}"
	wait
	ip netns delete "$a" 2>/dev/null || true
	ip netns delete "$b" 2>/dev/null || true
}

if [ "$(id -u)" -ne 0 ]; then
	echo "The demo makes network namespaces, which needs root: run 'sudo make demo'." >&2
	exit 1
fi
trap clean_up EXIT

heading "Two hosts on one link"
show ip netns add "$a"
show ip netns add "$b"
show ip -n "$a" link add eth0 mtu 9000 type veth peer name eth0 mtu 9000 netns "$b"
show ip -n "$a" address add 192.0.2.1/24 dev eth0
show ip -n "$b" address add 192.0.2.2/24 dev eth0
show ip -n "$a" link set eth0 up
show ip -n "$b" link set eth0 up

heading "On each, the XDP program and the daemon"
for host in "$a" "$b"; do
	show ip -n "$host" link set dev eth0 xdp obj "$build/xroce.bpf.o" sec xdp.frags
	echo "\$ xroced eth0 &"
	ip netns exec "$host" "$build/xroced" eth0 &
	wait_until has_device "$host"
done

heading "A ping-pong that checks its data"
start_pair ibv_rc_pingpong -g 1 -c
finish_pair

heading "RDMA WRITE bandwidth"
stats=$(map_id "$a" xroce_qp_stats)
proto=$(map_id "$b" xroce_qp_proto)
start_pair ib_write_bw -F -x 1 -D 4 --report_gbits
watch_counters "$stats" "$proto"
finish_pair

heading "Meanwhile, bpftool showed what XDP counted at the receiver (xroce_qp_stats)"
echo "$received"
heading "and what the daemon counted at the sender (xroce_qp_proto)"
echo "$sent"

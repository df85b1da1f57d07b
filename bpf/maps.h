/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The maps that <xroce/maps.h> describes. */
#ifndef XROCE_BPF_MAPS_H
#define XROCE_BPF_MAPS_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <xroce/maps.h>

#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct xroce_config);
} xroce_config SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, XROCE_MAX_QUEUES);
	__type(key, __u32);
	__type(value, __u32);
} xroce_xsks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, XROCE_MAX_QUEUES);
	__type(key, __u32);
	__type(value, struct xroce_queue_stats);
} xroce_queues SEC(".maps");

#define SPARSE_HASH(name, entries, key_type, value_type) \
	struct {                                         \
		__uint(type, BPF_MAP_TYPE_HASH);         \
		__uint(map_flags, BPF_F_NO_PREALLOC);    \
		__uint(max_entries, entries);            \
		__type(key, key_type);                   \
		__type(value, value_type);               \
	} name SEC(".maps")

SPARSE_HASH(xroce_addrs, XROCE_MAX_ADDRS, union xroce_gid, __u32);
SPARSE_HASH(xroce_qps, XROCE_MAX_DEVICE_QPS, __u32, struct xroce_qp_filter);
SPARSE_HASH(xroce_qp_stats, XROCE_MAX_DEVICE_QPS, __u32, struct xroce_qp_stats);
SPARSE_HASH(xroce_qp_proto, XROCE_MAX_DEVICE_QPS, __u32, struct xroce_qp_proto);

/* A hash, because an array's key cannot be an enum, and the enum gives bpftool the names. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, XROCE_DROP_REASONS);
	__type(key, enum xroce_drop_reason);
	__type(value, __u64);
} xroce_drops SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} xroce_rejects SEC(".maps");

#endif

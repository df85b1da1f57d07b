// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "link/xdp/filter.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

static int update(const struct filter *filter, enum loader_map map, const void *key,
		  const void *value, uint64_t flags)
{
	return filter->attached ? bpf_map_update_elem(filter->map_fd[map], key, value, flags) : 0;
}

static void erase(const struct filter *filter, enum loader_map map, const void *key)
{
	if (filter->attached)
		bpf_map_delete_elem(filter->map_fd[map], key);
}

static void empty(const struct filter *filter, enum loader_map map)
{
	union xroce_gid key, next; /* the largest key of any */
	bool more = !bpf_map_get_next_key(filter->map_fd[map], NULL, &next);

	while (more) {
		key = next;
		more = !bpf_map_get_next_key(filter->map_fd[map], &key, &next);
		erase(filter, map, &key);
	}
}

void filter_clear(const struct filter *filter)
{
	static const enum loader_map maps[] = { LOADER_MAP_ADDRS, LOADER_MAP_QPS,
						LOADER_MAP_QP_STATS, LOADER_MAP_QP_PROTO };

	for (size_t i = 0; filter->attached && i < ARRAY_SIZE(maps); i++)
		empty(filter, maps[i]);
}

void filter_close(struct filter *filter)
{
	if (!filter->attached)
		return;
	filter_clear(filter);
	filter_configure(filter, &(struct xroce_config){ 0 });
	for (int i = 0; i < LOADER_MAPS; i++)
		if (filter->map_fd[i] >= 0)
			close(filter->map_fd[i]);
	close(filter->tally_fd);
	*filter = (struct filter){ 0 };
}

int filter_configure(const struct filter *filter, const struct xroce_config *config)
{
	return update(filter, LOADER_MAP_CONFIG, &(__u32){ 0 }, config, BPF_ANY);
}

int filter_set_socket(const struct filter *filter, uint32_t queue, int fd)
{
	return update(filter, LOADER_MAP_XSKS, &queue, &fd, BPF_ANY);
}

int filter_claim(const struct filter *filter, const union xroce_gid *addr)
{
	__u32 claim = XROCE_CLAIM_FRAMES | (filter->takes_batches ? XROCE_CLAIM_BATCHES : 0);

	return update(filter, LOADER_MAP_ADDRS, addr, &claim, BPF_ANY);
}

void filter_disclaim(const struct filter *filter, const union xroce_gid *addr)
{
	erase(filter, LOADER_MAP_ADDRS, addr);
}

int filter_set_qp(const struct filter *filter, uint32_t qpn, const struct xroce_qp_filter *qp)
{
	struct xroce_qp_stats zeros = { .qpn = qpn };
	int err = update(filter, LOADER_MAP_QP_STATS, &qpn, &zeros, BPF_NOEXIST);
	bool created = !err;

	if (created || err == -EEXIST)
		err = update(filter, LOADER_MAP_QPS, &qpn, qp, BPF_ANY);
	if (created && err)
		erase(filter, LOADER_MAP_QP_STATS, &qpn);
	return err;
}

void filter_remove_qp(const struct filter *filter, uint32_t qpn)
{
	erase(filter, LOADER_MAP_QPS, &qpn);
	erase(filter, LOADER_MAP_QP_STATS, &qpn);
	erase(filter, LOADER_MAP_QP_PROTO, &qpn);
}

void filter_publish(const struct filter *filter, const struct xroce_qp_proto *proto)
{
	update(filter, LOADER_MAP_QP_PROTO, &proto->qpn, proto, BPF_ANY);
}

void filter_tally(const struct filter *filter, const struct xroce_qp_stats *delta)
{
	if (filter->attached)
		loader_tally(filter->tally_fd, delta);
}

uint64_t filter_read_redirects(const struct filter *filter, uint32_t queue)
{
	struct xroce_queue_stats stats = { 0 };

	if (filter->attached)
		bpf_map_lookup_elem(filter->map_fd[LOADER_MAP_QUEUES], &queue, &stats);
	return stats.redirects;
}

void filter_read_stats(const struct filter *filter, uint32_t qpn, struct xroce_qp_stats *stats)
{
	if (!filter->attached ||
	    bpf_map_lookup_elem(filter->map_fd[LOADER_MAP_QP_STATS], &qpn, stats))
		*stats = (struct xroce_qp_stats){ .qpn = qpn };
}

void filter_read_drops(const struct filter *filter, __u64 drops[XROCE_DROP_REASONS])
{
	if (!filter->attached || loader_read_drops(filter->map_fd[LOADER_MAP_DROPS], drops))
		memset(drops, 0, XROCE_DROP_REASONS * sizeof(*drops));
}

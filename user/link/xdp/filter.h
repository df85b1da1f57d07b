/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The daemon's hold on one interface's BPF maps. Without a program, everything here succeeds. */
#ifndef XROCE_LINK_XDP_FILTER_H
#define XROCE_LINK_XDP_FILTER_H

#include "base/util.h"
#include "loader/loader.h"

struct filter {
	bool attached;
	bool takes_batches; /* for the addresses that are claimed from now on */
	uint32_t prog_id;
	enum loader_mode mode;
	int map_fd[LOADER_MAPS];
	int tally_fd;
};

/* Empty the maps of whatever an earlier daemon left there. */
void filter_clear(const struct filter *filter);
void filter_close(struct filter *filter);

/* These return 0 or -errno. */
int filter_configure(const struct filter *filter, const struct xroce_config *config);
int filter_set_socket(const struct filter *filter, uint32_t queue, int fd);
int filter_claim(const struct filter *filter, const union xroce_gid *addr);
/* Adds the QP with zeroed counters, or changes what it accepts. */
int filter_set_qp(const struct filter *filter, uint32_t qpn, const struct xroce_qp_filter *qp);

void filter_disclaim(const struct filter *filter, const union xroce_gid *addr);
void filter_remove_qp(const struct filter *filter, uint32_t qpn);
void filter_publish(const struct filter *filter, const struct xroce_qp_proto *proto);
void filter_tally(const struct filter *filter, const struct xroce_qp_stats *delta);

/* These give zeros where there is no entry. */
uint64_t filter_read_redirects(const struct filter *filter, uint32_t queue);
void filter_read_stats(const struct filter *filter, uint32_t qpn, struct xroce_qp_stats *stats);
void filter_read_drops(const struct filter *filter, __u64 drops[XROCE_DROP_REASONS]);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which QPs receive a multicast group. */
#ifndef XROCE_UVERBS_MCAST_H
#define XROCE_UVERBS_MCAST_H

#include "uverbs/qp.h"

struct group {
	struct list node;
	struct port *port;
	union xroce_gid gid;
	struct table qps; /* struct verbs_qp */
};

struct group *group_find(const struct host *host, const struct port *port,
			 const union xroce_gid *gid);

uverbs_handler uverbs_attach_mcast, uverbs_detach_mcast;

/* For a QP that is going away. */
void group_detach_all(struct verbs_qp *qp);

#endif

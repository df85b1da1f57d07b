/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The daemon's side of `xroce why`. */
#ifndef XROCE_OBSERVE_WHY_H
#define XROCE_OBSERVE_WHY_H

#include "observe/observer.h"
#include "uverbs/qp.h"

void why_qp_destroyed(struct observer *observer, const struct verbs_qp *qp);
/* An rdma_cm id that has no QP will never connect. */
void why_connection_failed(const struct client *client, const char *why);

/* XROCE_DIAGNOSE and XROCE_LIST_TROUBLE. */
int why_qp(struct observer *observer, const struct client *asker, uint32_t qpn,
	   struct command *cmd);
int why_list(struct observer *observer, const struct client *asker, uint32_t position,
	     struct command *cmd);

#endif

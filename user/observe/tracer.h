/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The daemon's side of `xroce trace`: first the QPs' histories, then events as they happen. */
#ifndef XROCE_OBSERVE_TRACER_H
#define XROCE_OBSERVE_TRACER_H

#include "observe/observer.h"
#include "uverbs/qp.h"

/* XROCE_OPEN_TRACE and XROCE_OPEN_FULL_TRACE. */
int tracer_open(struct observer *observer, struct client *client, uint32_t qpn, bool full,
		struct command *cmd);
void tracer_qp_destroyed(struct observer *observer, const struct verbs_qp *qp);

#endif

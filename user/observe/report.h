/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Answers to questions about devices and QPs. */
#ifndef XROCE_OBSERVE_REPORT_H
#define XROCE_OBSERVE_REPORT_H

#include "observe/observer.h"
#include "uverbs/qp.h"

/* XROCE_LIST_DEVICES and XROCE_LIST_QPS. */
int report_devices(struct observer *observer, struct command *cmd);
int report_link(const struct observer *observer, uint32_t size, struct command *cmd);
int report_qps(struct observer *observer, const struct client *client, uint32_t position,
	       struct command *cmd);
/* The QP's worker must be paused. */
void report_qp(const struct verbs_qp *qp, const struct client *asker, struct xroce_qp_info *info);

#endif

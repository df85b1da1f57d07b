/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Saying why frames are dropped, and whose they were. */
#ifndef XROCE_OBSERVE_REJECTS_H
#define XROCE_OBSERVE_REJECTS_H

#include "core/worker.h"
#include "observe/observer.h"

/* Start on the XDP program's samples of the frames that it drops. Returns 0 or -errno. */
int rejects_open(struct port_observer *state);
/* When the map xroce_rejects is readable. */
void rejects_drain(struct port_observer *state);
void rejects_close(struct port_observer *state);

/* Log a dropped frame, and remark on its QP if that is worker's, whose lock the caller has. */
void rejects_explain(const struct worker *worker, const struct port *port,
		     enum xroce_drop_reason reason, const uint8_t *data, uint32_t len);

#endif

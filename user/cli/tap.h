/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading the daemon's records until interrupted. */
#ifndef XROCE_CLI_TAP_H
#define XROCE_CLI_TAP_H

#include <time.h>
#include <xroce/observe.h>

#include "base/rpc.h"

struct tap {
	struct rpc rpc;
	uint32_t file; /* 0 once the daemon has stopped writing */
	struct xroce_tap *shared;
	uint64_t epoch; /* turns a record's time into the time of day */
	bool daemon_gone;
};

struct tap_record {
	struct xroce_record head;
	char tail[XROCE_MAX_FRAME + 1]; /* with a NUL after it */
};

/* Says why if it fails. From then on SIGINT, SIGTERM and SIGHUP end the tap, not the process. */
bool tap_open(struct tap *tap, enum xroce_request_op op, uint32_t qpn);
void tap_close(struct tap *tap);

/* False if no record is waiting. */
bool tap_read(struct tap *tap, struct tap_record *record);
/* Pause for more. False once all has been read and no more will come. */
bool tap_wait(struct tap *tap);
uint64_t tap_lost(const struct tap *tap);

#endif

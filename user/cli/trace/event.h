/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A trace's records in words. */
#ifndef XROCE_CLI_TRACE_EVENT_H
#define XROCE_CLI_TRACE_EVENT_H

#include <stdint.h>
#include <xroce/observe.h>

/* One line on standard output. epoch is the time of day at which the record's clock began. */
void event_print(const struct xroce_record *record, const char *text, uint64_t epoch);

#endif

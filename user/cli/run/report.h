/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a supervised command's daemons know: the diagnosis, the summary and the files of --report.
 */
#ifndef XROCE_CLI_RUN_REPORT_H
#define XROCE_CLI_RUN_REPORT_H

#include "cli/run/exec.h"
#include "cli/run/hosts.h"

/* Make the directory of --report, if there is one, or say why not. */
bool report_prepare(const struct run *run);
/* Save each host's state for --report. Unless event is NULL, print it and the diagnoses. */
void report_state(const struct run *run, const struct hosts *hosts, const char *event);
/* Print how much the hosts have sent. */
void report_totals(const struct run *run, const struct hosts *hosts);

#endif

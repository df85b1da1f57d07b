/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Programs that ld.so runs in secure-execution mode, where it ignores the preload library. */
#ifndef XROCE_CLI_RUN_SECURE_H
#define XROCE_CLI_RUN_SECURE_H

/*
 * Warn of each such program among a command's words that names an RDMA library. Any word may be a
 * program, as after env, timeout or mpirun.
 */
void warn_of_secure_execution(char *const *command);

#endif

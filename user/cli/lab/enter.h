/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Moving this process to one of a lab's hosts. Both functions say why if they fail. */
#ifndef XROCE_CLI_LAB_ENTER_H
#define XROCE_CLI_LAB_ENTER_H

#include "cli/lab/socket.h"

/* The lab that a process is in, and the default of --name. */
#define LAB_ENV "XROCE_LAB"

/* Get the descriptors of a host's namespaces. */
bool lab_open_host(const char *name, unsigned int host, struct lab_info *info,
		   struct message_fds *fds);
/* As a program, which keeps its working directory. */
bool lab_enter(const char *name, unsigned int host);

#endif

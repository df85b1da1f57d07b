/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The files that differ on a lab's hosts. Call these in a mount namespace of the lab's. */
#ifndef XROCE_CLI_LAB_MOUNTS_H
#define XROCE_CLI_LAB_MOUNTS_H

#include <stdbool.h>

/* Have the hosts' names resolve, and no others, or say why not. */
bool mount_host_names(unsigned int host_count);
/* Show this network namespace's interfaces in /sys. Sets errno if it fails. */
bool mount_sysfs(void);

#endif

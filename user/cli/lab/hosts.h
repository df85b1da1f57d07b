/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A lab, as its supervisor sees it. */
#ifndef XROCE_CLI_LAB_HOSTS_H
#define XROCE_CLI_LAB_HOSTS_H

#include "cli/run/hosts.h"

struct lab {
	struct hosts hosts;
	const char *name;
	int logs[MAX_HOSTS + 1];
	ino_t networks[MAX_HOSTS + 1]; /* by host, the inode of its network namespace */
	dev_t nsfs;
};

void lab_init(struct lab *lab, const char *name, unsigned int host_count);

#endif

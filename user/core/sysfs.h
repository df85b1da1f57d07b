/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The files that programs expect under /sys. The preload library redirects them to this tree. */
#ifndef XROCE_CORE_SYSFS_H
#define XROCE_CORE_SYSFS_H

#include "net/net.h"

void sysfs_write_classes(int root);
void sysfs_write_device(int root, const struct port *port);
void sysfs_write_counter(int root, const struct port *port, const char *path, uint64_t value);
void sysfs_write_gids(int root, const struct port *port);

#endif

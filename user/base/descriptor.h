/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Descriptors that a process inherits. */
#ifndef XROCE_BASE_DESCRIPTOR_H
#define XROCE_BASE_DESCRIPTOR_H

#include "base/util.h"

/*
 * Keep the numbers of closed standard streams from being reused, or their output would go to the
 * next socket or file. Reading and writing them still fails, and they are closed after an exec.
 */
void reserve_standard_descriptors(void);
/* As far as the hard limit. */
void raise_descriptor_limit(void);

/* If it is not, this says so, and calls it by name. */
bool descriptor_check_writable(int fd, const char *name);

#endif

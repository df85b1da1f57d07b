/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sharing an interface with other XDP programs, where libxdp's dispatcher already runs them. */
#ifndef XROCE_LOADER_DISPATCHER_H
#define XROCE_LOADER_DISPATCHER_H

#include "loader/loader.h"

#define DISPATCHER_NAME "xdp_dispatcher"

struct bpf_object;

/* prog has the dispatcher's id. Give it that of xroce's program there, or fail as loader_adopt().
 */
int dispatcher_find(struct loader_program *prog, char why[LOADER_WHY_LEN]);
/* Add the program of an object that is not loaded yet. It stays until it is removed. */
int dispatcher_add(const struct loader_program *found, struct bpf_object *object,
		   char why[LOADER_WHY_LEN]);
int dispatcher_remove(const struct loader_program *prog, char why[LOADER_WHY_LEN]);

#endif

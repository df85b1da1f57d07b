/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Port spaces: who may bind what, and who gets a request. */
#ifndef XROCE_CM_PORT_H
#define XROCE_CM_PORT_H

#include "cm/cm.h"

static inline uint64_t cm_service_id(enum cm_port_space space, uint16_t port)
{
	return (uint64_t)space << 16 | port;
}

/* Failing a listener, returns an id that was bound within the last second. Its backlog is 0. */
struct cm_id *cm_find_listener(struct cm *cm, enum cm_port_space space, const struct cm_addr *addr);

#endif

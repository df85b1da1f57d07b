/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Binding, listening, and resolving an address to a device and a path. */
#ifndef XROCE_UCMA_ADDR_H
#define XROCE_UCMA_ADDR_H

#include "ucma/state.h"

int ucma_parse_addr(struct cm_addr *addr, const struct sockaddr_in6 *sa);
/* The way from a port's GID to dgid, with the default attributes. */
struct cm_path ucma_path(const struct port *port, int gid_index, const union xroce_gid *dgid);
void ucma_resolve_expire(struct timer *timer);
void ucma_resolve_continue(struct ucma_id *id);
void ucma_resolve_stop(struct ucma_id *id);
int ucma_bind(struct ucma_call *call);
int ucma_listen(struct ucma_call *call);
int ucma_resolve_addr(struct ucma_call *call);
int ucma_resolve_route(struct ucma_call *call);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What an id knows, in the forms that the library wants. */
#ifndef XROCE_UCMA_QUERY_H
#define XROCE_UCMA_QUERY_H

#include "ucma/state.h"

int ucma_fill_ah(struct ib_uverbs_ah_attr *ah, const struct port *port, const struct cm_path *path);
int ucma_query_route(struct ucma_call *call);
int ucma_init_qp_attr(struct ucma_call *call);
void ucma_fill_sockaddr(struct sockaddr_in6 *out, sa_family_t family, const struct cm_addr *addr);

#endif

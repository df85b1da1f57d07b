/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Multicast. A join only works out how to address the group. The port starts to receive it when a
 * QP is attached, which the library does next for all but a send-only member.
 */
#ifndef XROCE_UCMA_MCAST_H
#define XROCE_UCMA_MCAST_H

#include "ucma/state.h"

void ucma_free_join(struct ucma_join *join);
int ucma_join(struct ucma_call *call);
int ucma_leave(struct ucma_call *call);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Modifying and querying queue pairs. */
#ifndef XROCE_UVERBS_QP_ATTR_H
#define XROCE_UVERBS_QP_ATTR_H

#include "uverbs/call.h"

uverbs_handler uverbs_modify_qp, uverbs_query_qp;
/* Fill in the call's path, which can mean asking the kernel. */
void uverbs_resolve_qp(struct call *call);

#endif

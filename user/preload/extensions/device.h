/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The verbs that the stock rxe provider cannot express. This folder supplies them through the
 * public structures and symbols of libibverbs, with the commands of xroce/verbs.h.
 */
#ifndef XROCE_PRELOAD_EXTENSIONS_DEVICE_H
#define XROCE_PRELOAD_EXTENSIONS_DEVICE_H

#include <infiniband/verbs.h>

/* Fill in the operations of a context that has just been opened. */
void device_extend(struct ibv_context *context);

#endif

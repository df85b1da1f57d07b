/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What `xroce trace` and `xroce why` are told about connections. */
#ifndef XROCE_UCMA_EXPLAIN_H
#define XROCE_UCMA_EXPLAIN_H

#include "core/client.h"

/*
 * Put a line from the connection manager in the trace of one of the client's QPs, if it has that
 * QP. text must be a string constant with no conversion; detail is shown after it unless 0.
 */
void ucma_trace(struct client *client, uint32_t qpn, const char *text, uint8_t code,
		uint32_t detail);
/* And say why that QP, or an id without one, will never connect, for `xroce why`. */
void ucma_explain(struct client *client, uint32_t qpn, const char *fmt, ...) __printf(3, 4);

#endif

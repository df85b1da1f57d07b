/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a request that arrived in sequence does to the responder's memory. */
#ifndef XROCE_TRANSPORT_RESPONDER_EXECUTE_H
#define XROCE_TRANSPORT_RESPONDER_EXECUTE_H

#include "transport/responder/outcome.h"

enum outcome execute_send(struct qp *qp, const struct packet *pkt);
enum outcome execute_write(struct qp *qp, const struct packet *pkt);
enum outcome execute_atomic(struct qp *qp, const struct packet *pkt, uint64_t *original);
/* Earlier writes must have been flushed. */
enum outcome execute_flush(struct qp *qp, const struct packet *pkt);
/* Check the QP's and the key's permissions for a remote access, and find its address. */
enum outcome execute_resolve(struct qp *qp, uint32_t access, uint32_t rkey, uint64_t va,
			     uint32_t len, uint64_t *addr);

#endif

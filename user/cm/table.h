/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The hash tables that find an id. */
#ifndef XROCE_CM_TABLE_H
#define XROCE_CM_TABLE_H

#include "cm/cm.h"

/* Take an id out of every table, cancel its timer and free it. The peer is not told. */
void cm_free_id(struct cm_id *id);
void cm_assign_local_id(struct cm_id *id);
void cm_set_local_qpn(struct cm_id *id, uint32_t qpn);
/* Index an id by what its peer's REQ, SIDR_REQ or REP says. */
void cm_learn_peer(struct cm_id *id, const struct cm_msg *msg);
/* These find only ids whose peer is at the end of path. */
struct cm_id *cm_find_local(struct cm *cm, const struct cm_path *path, uint32_t local_id);
struct cm_id *cm_find_request(struct cm *cm, const struct cm_path *path, enum cm_port_space space,
			      uint32_t remote_id);
struct cm_id *cm_find_remote_qp(struct cm *cm, const struct cm_path *path, uint64_t guid,
				uint32_t qpn);

#endif

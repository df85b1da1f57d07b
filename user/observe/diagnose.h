/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Why a QP has failed or is stuck, in one sentence with the evidence. */
#ifndef XROCE_OBSERVE_DIAGNOSE_H
#define XROCE_OBSERVE_DIAGNOSE_H

#include "uverbs/qp.h"

/* Fills in health and text. A departing QP is excused its unpolled completions. */
void diagnose(const struct verbs_qp *qp, bool departing, struct xroce_diagnosis *out);

#endif

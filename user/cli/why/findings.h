/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Everything that a daemon knows to be amiss, in one list. */
#ifndef XROCE_CLI_WHY_FINDINGS_H
#define XROCE_CLI_WHY_FINDINGS_H

#include <xroce/observe.h>

#include "base/rpc.h"

enum finding_kind {
	FINDING_LINK,
	FINDING_QP,
	FINDING_CM, /* an rdma_cm id that has no QP */
	FINDING_FAULT,
	FINDING_CALL,
};

struct finding {
	enum finding_kind kind;
	char subject[XROCE_VERB_LEN];
	/* A fault's or a call's health is XROCE_HEALTHY, as neither need do harm. */
	struct xroce_diagnosis diagnosis;
	uint64_t count;		     /* a fault's hits; otherwise, how often it has happened */
	const struct finding *first; /* if set, this only repeats that one */
	const char *remedy;	     /* of the link's trouble */
};

struct findings {
	uint32_t pid;	  /* only this process's, or 0 */
	uint64_t max_age; /* of what is over */
	struct finding *all;
	size_t count, size;
};

/* Returns 0 or -errno. A QPN of 0 asks for all that is in trouble. */
int findings_read(struct findings *findings, const struct rpc *rpc, uint32_t qpn);
/* Put live trouble first and then the latest. */
void findings_sort(struct findings *findings);
/* Then, among what is over, count each repeat for the first of its kind. */
void findings_fold(struct findings *findings);
/* "stuck", "injected" and so on. */
const char *finding_label(const struct finding *finding);

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Timing the creation and destruction of QPs, each with its own CQ, among many others. */
#include "load.h"

#define TIMED 500
/* Too deep for the gaps that the others leave, so that an allocator has to look further. */
#define TIMED_DEPTH 256

/* With an SRQ a QP and its CQ take two mappings, not three; vm.max_map_count is often 65,530. */
static struct ibv_qp *create_with_cq(struct ibv_srq *srq, int depth)
{
	struct ibv_qp_init_attr init = qp_init_attr(create_cq(dev.context, depth));
	struct ibv_qp *qp;

	init.srq = srq;
	init.cap.max_send_wr = depth;
	qp = ibv_create_qp(dev.pd, &init);
	must(qp);
	return qp;
}

static void destroy_with_cq(struct ibv_qp *qp)
{
	struct ibv_cq *cq = qp->send_cq;

	must_succeed(ibv_destroy_qp(qp));
	must_succeed(ibv_destroy_cq(cq));
}

/* COUNT. Creates so many and frees every other. Answers with the ns to create and destroy one. */
void cost_measure(void)
{
	static struct ibv_qp *others[MAX_QPS], *timed[TIMED];
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(dev.pd, &init);
	size_t count = next_number();
	uint64_t start, created;

	must(srq && count <= MAX_QPS);
	for (size_t i = 0; i < count; i++)
		others[i] = create_with_cq(srq, 1);
	for (size_t i = 0; i < count; i += 2)
		destroy_with_cq(others[i]);

	start = clock_now();
	for (size_t i = 0; i < TIMED; i++)
		timed[i] = create_with_cq(srq, TIMED_DEPTH);
	created = clock_now();
	for (size_t i = 0; i < TIMED; i++)
		destroy_with_cq(timed[i]);
	printf("%ju %ju", (uintmax_t)(created - start) / TIMED,
	       (uintmax_t)(clock_now() - created) / TIMED);
}

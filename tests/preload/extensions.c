// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The verbs that the rxe provider lacks: re-registration, timestamps and parent domains. */
#include <sys/mman.h>
#include <time.h>

#include "rig.h"

#define TRANSLATION	 IBV_REREG_MR_CHANGE_TRANSLATION
#define ACCESS		 IBV_REREG_MR_CHANGE_ACCESS
#define PD		 IBV_REREG_MR_CHANGE_PD
#define FLUSH_PERSISTENT (1 << 9)
#define TIMESTAMPS \
	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

static struct rig rig;

#define REREG_FAILS(code, err, ...) \
	CHECK(ibv_rereg_mr(__VA_ARGS__) == IBV_REREG_MR_ERR_##code && errno == (err))

CASE(rereg_changes_translation_access_and_pd)
{
	size_t size = getpagesize();
	char *old = map_pages(1), *new = map_pages(1);
	struct ibv_pd *other;
	struct ibv_mr *mr;

	rig_open(&rig);
	CHECK(other = ibv_alloc_pd(rig.context));
	CHECK(mr = ibv_reg_mr(rig.pd, old, size, IBV_ACCESS_REMOTE_READ));
	CHECK(rig_write(&rig, old, mr->rkey) == IBV_WC_REM_ACCESS_ERR);
	CHECK(!ibv_rereg_mr(mr, ACCESS, NULL, NULL, 0, RIG_ACCESS));
	CHECK(rig_write(&rig, old, mr->rkey) == IBV_WC_SUCCESS);

	CHECK(!ibv_rereg_mr(mr, TRANSLATION, NULL, new, size - 1, 0));
	CHECK(mr->addr == new && mr->length == size - 1);
	CHECK(rig_write(&rig, old, mr->rkey) == IBV_WC_REM_ACCESS_ERR);
	CHECK(rig_write(&rig, new, mr->rkey) == IBV_WC_SUCCESS);
	CHECK(!memcmp(new, rig.data.out, sizeof(rig.data.out)));

	CHECK(!ibv_rereg_mr(mr, PD, other, NULL, 0, 0) && mr->pd == other);
	CHECK(rig_write(&rig, new, mr->rkey) == IBV_WC_REM_ACCESS_ERR);
	CHECK(ibv_dealloc_pd(other) == EBUSY);
	CHECK(!ibv_rereg_mr(mr, PD | TRANSLATION | ACCESS, rig.pd, old, size, RIG_ACCESS));
	CHECK(!ibv_dealloc_pd(other) && rig_write(&rig, old, mr->rkey) == IBV_WC_SUCCESS);
	CHECK(!ibv_dereg_mr(mr));
	rig_close(&rig);
}

static void bind_window(struct ibv_mw *mw, struct ibv_mr *mr, size_t len)
{
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED,
				    .bind_info = { mr, (uintptr_t)mr->addr, len,
						   IBV_ACCESS_REMOTE_WRITE } };

	CHECK(!ibv_bind_mw(rig.sender, mw, &bind) && !rig_completion(&rig).status);
}

CASE(failed_rereg_changes_nothing)
{
	size_t size = getpagesize();
	char *at = map_pages(2), *read_only = at + size;
	struct ibv_mr *mr, *reader;
	struct ibv_mw *mw;

	rig_open(&rig);
	CHECK(!mprotect(read_only, size, PROT_READ));
	CHECK(mr = ibv_reg_mr(rig.pd, at, size, RIG_ACCESS | IBV_ACCESS_MW_BIND));
	CHECK(reader = ibv_reg_mr(rig.pd, read_only, size, IBV_ACCESS_REMOTE_READ));
	REREG_FAILS(INPUT, EINVAL, mr, 8, NULL, NULL, 0, 0);
	REREG_FAILS(INPUT, EINVAL, mr, TRANSLATION, NULL, at, 0, 0);
	REREG_FAILS(INPUT, EINVAL, mr, TRANSLATION, NULL, at, size, RIG_ACCESS);
	REREG_FAILS(INPUT, EINVAL, mr, PD, ibv_alloc_pd(open_device()), NULL, 0, 0);
	REREG_FAILS(CMD, EINVAL, mr, 0, NULL, NULL, 0, 0);
	REREG_FAILS(CMD, EINVAL, mr, ACCESS, NULL, NULL, 0, IBV_ACCESS_REMOTE_WRITE);
	REREG_FAILS(CMD, EFAULT, mr, TRANSLATION, NULL, read_only, size, 0);
	REREG_FAILS(CMD, EFAULT, reader, ACCESS, NULL, NULL, 0, RIG_ACCESS);
	REREG_FAILS(CMD, EOPNOTSUPP, reader, ACCESS, NULL, NULL, 0,
		    RIG_ACCESS | IBV_ACCESS_ON_DEMAND);
	REREG_FAILS(CMD, EOPNOTSUPP, mr, ACCESS, NULL, NULL, 0, FLUSH_PERSISTENT);
	CHECK(rig_write(&rig, read_only, reader->rkey) == IBV_WC_REM_ACCESS_ERR);
	CHECK(mr->addr == at && rig_write(&rig, at, mr->rkey) == IBV_WC_SUCCESS);

	CHECK(mw = ibv_alloc_mw(rig.pd, IBV_MW_TYPE_1));
	bind_window(mw, mr, size);
	REREG_FAILS(CMD, EBUSY, mr, ACCESS, NULL, NULL, 0, 0);
	CHECK(rig_write(&rig, at, mw->rkey) == IBV_WC_SUCCESS);
	bind_window(mw, mr, 0);
	CHECK(!ibv_rereg_mr(mr, ACCESS, NULL, NULL, 0, 0));
}

/* With no receive posted, the send is still in flight when its buffer leaves the region. */
CASE(rereg_revokes_a_request_in_flight)
{
	rig_open(&rig);
	CHECK(!rig_post_send(&rig, 0));
	CHECK(!ibv_rereg_mr(rig.mr, TRANSLATION, NULL, rig.data.in, sizeof(rig.data.in), 0));
	CHECK(rig_completion(&rig).status == IBV_WC_LOC_PROT_ERR);
}

CASE(child_can_rereg_only_its_own_regions)
{
	struct ibv_mr *inherited;
	pid_t child;

	rig_open(&rig);
	inherited = rig.mr;
	child = fork();
	if (!child) {
		rig_open_in(&rig, rig.pd);
		REREG_FAILS(CMD, EACCES, inherited, ACCESS, NULL, NULL, 0, 0);
		CHECK(!ibv_rereg_mr(rig.mr, ACCESS, NULL, NULL, 0, RIG_ACCESS));
		CHECK(!ibv_rereg_mr(rig.mr, PD, rig.pd, NULL, 0, 0));
		CHECK(rig_write(&rig, rig.data.in, rig.mr->rkey) == IBV_WC_SUCCESS);
		_exit(EXIT_SUCCESS);
	}
	expect_success(child);
}

struct times {
	uint64_t device, wall;
};

static struct times read_clocks(void)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };
	struct timespec wall;

	CHECK(!ibv_query_rt_values_ex(rig.context, &values));
	CHECK(values.comp_mask == IBV_VALUES_MASK_RAW_CLOCK);
	CHECK(!clock_gettime(CLOCK_REALTIME, &wall));
	return (struct times){ values.raw_clock.tv_sec * SEC + values.raw_clock.tv_nsec,
			       wall.tv_sec * SEC + wall.tv_nsec };
}

/* A QP in the error state completes a receive, and nothing polls it until all are there. */
static void check_batch(struct ibv_cq_ex *cq, struct ibv_qp *qp, bool resize)
{
	struct ibv_recv_wr wr = { 0 }, *bad;
	struct times bounds[4] = { read_clocks() };

	for (size_t i = 1; i < ARRAY_SIZE(bounds); i++) {
		CHECK(!ibv_req_notify_cq(ibv_cq_ex_to_cq(cq), 0) && !ibv_post_recv(qp, &wr, &bad));
		CHECK(!get_cq_event(rig.channel));
		bounds[i] = read_clocks();
	}
	CHECK(!resize || !ibv_resize_cq(ibv_cq_ex_to_cq(cq), 1000));
	CHECK(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }));
	for (size_t i = 1; i < ARRAY_SIZE(bounds); i++) {
		struct times at = { ibv_wc_read_completion_ts(cq),
				    ibv_wc_read_completion_wallclock_ns(cq) };

		CHECK(bounds[i - 1].device <= at.device && at.device <= bounds[i].device);
		CHECK(bounds[i - 1].wall <= at.wall && at.wall <= bounds[i].wall);
		CHECK(ibv_next_poll(cq) == (i + 1 < ARRAY_SIZE(bounds) ? 0 : ENOENT));
	}
	ibv_end_poll(cq);
}

CASE(each_completion_has_the_time_when_it_was_written)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 3, .wc_flags = TIMESTAMPS };
	struct ibv_device_attr_ex device;
	struct ibv_cq_ex *cq;
	struct ibv_qp *qp;

	rig_open(&rig);
	CHECK(!ibv_query_device_ex(rig.context, NULL, &device));
	CHECK(device.completion_timestamp_mask == UINT64_MAX && device.hca_core_clock == 1000000);
	CHECK(ibv_query_rt_values_ex(rig.context, &(struct ibv_values_ex){ .comp_mask = 2 }) ==
	      EINVAL);
	attr.channel = rig.channel;
	CHECK(cq = ibv_create_cq_ex(rig.context, &attr));
	rig.cq = ibv_cq_ex_to_cq(cq);
	qp = rig_create_qp(&rig, NULL);
	CHECK(!ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR }, IBV_QP_STATE));
	/* Round the ring, and then into a new one. */
	for (int round = 0; round < 100; round++)
		check_batch(cq, qp, round == 3);
	CHECK(!ibv_destroy_qp(qp) && !ibv_destroy_cq(rig.cq));
}

static void *allocate(struct ibv_pd *pd, void *context, size_t size, size_t align, uint64_t type)
{
	return IBV_ALLOCATOR_USE_DEFAULT; // NOLINT(performance-no-int-to-ptr)
}

static void release(struct ibv_pd *pd, void *context, void *buffer, uint64_t type)
{
	CHECK(!"nothing was allocated");
}

CASE(parent_domain_stands_for_its_pd)
{
	struct ibv_context *context = open_device();
	struct ibv_parent_domain_init_attr attr = { .comp_mask =
							    IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS,
						    .alloc = allocate,
						    .free = release };
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = 1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD };
	struct ibv_qp_attr qp_attr;
	struct ibv_pd *parent;
	struct ibv_cq_ex *cq;
	struct ibv_mr *mr;
	struct ibv_ah *ah;

	REFUSED(ibv_alloc_parent_domain(context, &attr), EINVAL);
	REFUSED(ibv_alloc_td(context, &(struct ibv_td_init_attr){ .comp_mask = 1 }), EINVAL);
	CHECK(attr.pd = cq_attr.parent_domain = ibv_alloc_pd(context));
	CHECK(attr.td = ibv_alloc_td(context, &(struct ibv_td_init_attr){ 0 }));
	REFUSED(ibv_alloc_parent_domain(open_device(), &attr), EINVAL);
	REFUSED(ibv_create_cq_ex(context, &cq_attr), EINVAL);
	CHECK(parent = cq_attr.parent_domain = ibv_alloc_parent_domain(context, &attr));
	CHECK(ibv_dealloc_pd(attr.pd) == EBUSY && ibv_dealloc_td(attr.td) == EBUSY);

	rig_open_in(&rig, parent);
	rig_exchange(&rig);
	CHECK(mr = ibv_reg_mr(attr.pd, rig.data.in, sizeof(rig.data.in), RIG_ACCESS));
	CHECK(rig_write(&rig, rig.data.in, mr->rkey) == IBV_WC_SUCCESS && !ibv_dereg_mr(mr));
	CHECK(!ibv_query_qp(rig.sender, &qp_attr, IBV_QP_AV, &(struct ibv_qp_init_attr){ 0 }));
	CHECK((ah = ibv_create_ah(parent, &qp_attr.ah_attr)) && !ibv_destroy_ah(ah));
	CHECK(ibv_dealloc_pd(parent) == EBUSY);
	rig_empty(&rig);

	CHECK(cq = ibv_create_cq_ex(context, &cq_attr));
	CHECK(ibv_dealloc_pd(parent) == EBUSY && !ibv_destroy_cq(ibv_cq_ex_to_cq(cq)));
	CHECK(!ibv_dealloc_pd(parent) && !ibv_dealloc_td(attr.td) && !ibv_dealloc_pd(attr.pd));
}

CASE(unknown_handle_is_not_found)
{
	rig_open(&rig);
	rig.mr->handle = rig.pd->handle = rig.cq->handle = 1000;
	CHECK(ibv_dereg_mr(rig.mr) == ENOENT && ibv_dealloc_pd(rig.pd) == ENOENT);
	CHECK(ibv_destroy_cq(rig.cq) == ENOENT);
}

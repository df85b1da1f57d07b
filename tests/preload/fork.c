// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* New work in the child of a fork, and the parent's work after it. */
#include <arpa/inet.h>
#include <rdma/rdma_verbs.h>

#include "rig.h"

static void in_child(void (*work)(void *arg), void *arg)
{
	pid_t child = fork();

	if (!child) {
		work(arg);
		_exit(EXIT_SUCCESS);
	}
	expect_success(child);
}

static void check_refused(struct rig *parent)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(parent->sender);

	CHECK(rig_post_send(parent, 1) == EACCES);
	ibv_wr_start(qp);
	ibv_wr_send(qp);
	CHECK(ibv_wr_complete(qp) == EACCES);
	CHECK(rig_post_recv(parent, 1) == EACCES);
	CHECK(ibv_req_notify_cq(parent->cq, 0) == EACCES);
	CHECK(ibv_resize_cq(parent->cq, 100) == EACCES);
	CHECK(ibv_destroy_qp(parent->sender) == EACCES);
	CHECK(ibv_destroy_cq(parent->cq) == EACCES);
	CHECK(ibv_dereg_mr(parent->mr) == EACCES);
	CHECK(ibv_dealloc_pd(parent->pd) == EACCES);
}

static void close_and_start_afresh(void *arg)
{
	struct rig *parent = arg;

	check_refused(parent);
	CHECK(!ibv_close_device(parent->context));
	check_device_works();
}

CASE(child_opens_its_own_context)
{
	struct rig rig;

	rig_open(&rig);
	CHECK(ibv_is_fork_initialized() == IBV_FORK_UNNEEDED);
	in_child(close_and_start_afresh, &rig);
	CHECK(!rig_post_recv(&rig, 2) && !rig_post_send(&rig, 2));
	CHECK(rig_completion(&rig).wr_id == 2);
	CHECK(rig_completion(&rig).wr_id == 2);
	rig_exchange(&rig);
	rig_close(&rig);
}

/* The commands with handles that a rig does not use. */
static void use_other_objects(struct rig *rig)
{
	struct ibv_ah_attr route = { .is_global = 1, .port_num = 1, .grh = { .sgid_index = 1 } };
	struct ibv_qp_init_attr ud = { .send_cq = rig->cq,
				       .recv_cq = rig->cq,
				       .cap = { 1, 1, 1, 1, 0 },
				       .qp_type = IBV_QPT_UD };
	union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 233, 252, 0, 1 } };
	struct ibv_srq_attr srq = { .max_wr = 100 };
	struct ibv_qp_attr attr;
	struct ibv_qp *qp;
	struct ibv_mw *mw;
	struct ibv_ah *ah;

	CHECK(!ibv_query_gid(rig->context, 1, 1, &route.grh.dgid));
	CHECK((ah = ibv_create_ah(rig->pd, &route)) && !ibv_destroy_ah(ah));
	CHECK((mw = ibv_alloc_mw(rig->pd, IBV_MW_TYPE_1)) && !ibv_dealloc_mw(mw));
	CHECK(!ibv_modify_srq(rig->srq, &srq, IBV_SRQ_MAX_WR) && !ibv_query_srq(rig->srq, &srq));
	CHECK(!ibv_resize_cq(rig->cq, 100));
	CHECK(qp = ibv_create_qp(rig->pd, &ud));
	CHECK(!ibv_attach_mcast(qp, &group, 0) && !ibv_detach_mcast(qp, &group, 0));
	CHECK(!ibv_query_qp(qp, &attr, IBV_QP_STATE, &ud) && !ibv_destroy_qp(qp));
}

static void check_events(struct rig *rig)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };

	CHECK(!ibv_req_notify_cq(rig->cq, 0));
	rig_exchange(rig);
	CHECK(!get_cq_event(rig->channel));
	CHECK(!ibv_modify_qp(rig->receiver, &error, IBV_QP_STATE));
	CHECK(get_async_event(rig->context) == IBV_EVENT_QP_LAST_WQE_REACHED);
}

static int generations = 2;

static void work_in_parents_context(void *arg)
{
	struct rig *parent = arg, rig;

	rig_open_in(&rig, ibv_alloc_pd(parent->context));
	CHECK(rig.context == parent->context);
	/* The daemon knows the new objects by the numbers that the parent's have. */
	check_refused(parent);
	if (--generations)
		in_child(work_in_parents_context, &rig);
	use_other_objects(&rig);
	check_events(&rig);
	rig_empty(&rig);
	CHECK(!ibv_dealloc_pd(rig.pd));

	rig_open_in(&rig, parent->pd);
	rig_exchange(&rig);
	rig_close(&rig);
}

CASE(child_works_in_its_parents_context)
{
	struct rig rig;

	rig_open(&rig);
	in_child(work_in_parents_context, &rig);
	rig_exchange(&rig);
	rig_close(&rig);
}

static struct rdma_cm_id *await_event(struct rdma_event_channel *channel,
				      enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	CHECK(!rdma_get_cm_event(channel, &event) && event->event == type);
	id = event->id;
	CHECK(!rdma_ack_cm_event(event));
	return id;
}

/* In librdmacm's own context and PD, with CQs of its making. */
static struct ibv_mr *equip(struct rdma_cm_id *id, char *buffer, size_t size)
{
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_RC,
					 .sq_sig_all = 1 };
	struct ibv_mr *mr;

	CHECK(!rdma_create_qp(id, NULL, &attr));
	CHECK(mr = rdma_reg_msgs(id, buffer, size));
	return mr;
}

static void connect_and_send(void *unused)
{
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct rdma_event_channel *passive = rdma_create_event_channel(),
				  *active = rdma_create_event_channel();
	struct rdma_cm_id *listener, *server, *client;
	char out[16] = "hello", in[16] = "";
	struct ibv_mr *out_mr, *in_mr;
	struct ibv_wc wc;

	CHECK(passive && active && !rdma_create_id(passive, &listener, NULL, RDMA_PS_TCP));
	CHECK(!rdma_bind_addr(listener, (struct sockaddr *)&addr) && !rdma_listen(listener, 1));
	addr.sin_port = rdma_get_src_port(listener);
	CHECK(!rdma_create_id(active, &client, NULL, RDMA_PS_TCP));
	CHECK(!rdma_resolve_addr(client, NULL, (struct sockaddr *)&addr, 60000));
	CHECK(!rdma_resolve_route(await_event(active, RDMA_CM_EVENT_ADDR_RESOLVED), 60000));
	out_mr = equip(await_event(active, RDMA_CM_EVENT_ROUTE_RESOLVED), out, sizeof(out));
	CHECK(!rdma_connect(client, NULL));
	server = await_event(passive, RDMA_CM_EVENT_CONNECT_REQUEST);
	in_mr = equip(server, in, sizeof(in));
	CHECK(!rdma_post_recv(server, NULL, in, sizeof(in), in_mr) && !rdma_accept(server, NULL));
	await_event(active, RDMA_CM_EVENT_ESTABLISHED);
	CHECK(!rdma_post_send(client, NULL, out, sizeof(out), out_mr, 0));
	CHECK(rdma_get_recv_comp(server, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
	CHECK(!strcmp(in, "hello"));

	CHECK(!rdma_dereg_mr(in_mr) && !rdma_dereg_mr(out_mr));
	rdma_destroy_ep(server);
	rdma_destroy_ep(client);
	CHECK(!rdma_destroy_id(listener));
	rdma_destroy_event_channel(passive);
	rdma_destroy_event_channel(active);
}

CASE(child_connects_after_any_rdma_cm_call)
{
	struct rdma_event_channel *channel;
	struct rdma_cm_id *id;

	in_child(connect_and_send, NULL);
	CHECK(channel = rdma_create_event_channel());
	in_child(connect_and_send, NULL);
	/* librdmacm keeps the context from now on, and the PD for as long as the id lives. */
	connect_and_send(NULL);
	in_child(connect_and_send, NULL);
	id = resolve_loopback(channel);
	CHECK(!get_cm_event(channel));
	in_child(connect_and_send, NULL);
	CHECK(!rdma_resolve_route(id, 60000) && !get_cm_event(channel));
	connect_and_send(NULL);
}

static _Atomic bool finished;

static void *keep_working(void *arg)
{
	struct rig *rig = arg;

	while (!finished) {
		CHECK(!ibv_destroy_qp(rig_create_qp(rig, NULL)));
		rig_exchange(rig);
	}
	return NULL;
}

static void *work_in_pd(void *pd)
{
	struct rig rig;

	rig_open_in(&rig, pd);
	rig_exchange(&rig);
	rig_empty(&rig);
	return NULL;
}

static void work_in_threads(void *pd)
{
	pthread_t threads[3];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_create(&threads[i], NULL, work_in_pd, pd));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_join(threads[i], NULL));
	check_device_works();
}

CASE(child_works_while_its_parents_threads_are_in_calls)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct blocked waiter;
	pthread_t worker;
	struct rig rig;

	rig_open(&rig);
	block_in(&waiter, get_cm_event, channel);
	CHECK(!pthread_create(&worker, NULL, keep_working, &rig));
	for (int i = 0; i < 20; i++)
		in_child(work_in_threads, rig.pd);
	finished = true;
	CHECK(!pthread_join(worker, NULL));
	resolve_loopback(channel);
	CHECK(!pthread_join(waiter.thread, NULL) && waiter.result == 0);
	rig_close(&rig);
}

static void do_nothing(void *unused)
{
}

CASE(fork_handlers_may_use_the_device)
{
	CHECK(!pthread_atfork(check_device_works, check_device_works, check_device_works));
	check_device_works();
	in_child(do_nothing, NULL);
}

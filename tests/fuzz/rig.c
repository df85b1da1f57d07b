// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/rig.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/log.h"
#include "net/fib.h"
#include "net/gids.h"
#include "net/group.h"
#include "net/route.h"
#include "ucma/channel.h"
#include "ucma/mad.h"
#include "uverbs/command.h"
#include "uverbs/doorbell.h"
#include "uverbs/mcast.h"

#define ROUNDS	    8
#define IDLE_ROUNDS 256

struct rig rig;
static uint8_t ram[0x20000];

static bool within(uint64_t addr, size_t len, uint64_t base, size_t size)
{
	return addr >= base && len <= size && addr - base <= size - len;
}

static bool mapped(uint64_t addr, size_t len)
{
	return within(addr, len, 0, HOLE) || within(addr, len, READ_ONLY_BASE, SMALL_LEN);
}

static size_t read_ram(struct memory *mem, uint64_t addr, const struct iovec *pieces, int count)
{
	uint64_t at = addr;

	for (const struct iovec *piece = pieces; piece < pieces + count; at += piece++->iov_len) {
		require(!rig.guarded || within(at, piece->iov_len, OPEN_BASE, OPEN_LEN) ||
			within(at, piece->iov_len, READ_ONLY_BASE, SMALL_LEN));
		if (!mapped(at, piece->iov_len))
			break;
		memcpy(piece->iov_base, ram + at, piece->iov_len);
	}
	return at - addr;
}

static size_t write_ram(struct memory *mem, uint64_t addr, const struct iovec *pieces, int count)
{
	uint64_t at = addr;

	for (const struct iovec *piece = pieces; piece < pieces + count; at += piece++->iov_len) {
		require(!rig.guarded || within(at, piece->iov_len, OPEN_BASE, OPEN_LEN));
		if (!mapped(at, piece->iov_len))
			break;
		memcpy(ram + at, piece->iov_base, piece->iov_len);
	}
	return at - addr;
}

/* The linker puts these in place of every function that would reach outside the process. */
#define REPLACE(name) typeof(name) __wrap_##name
REPLACE(procmem_open);
REPLACE(procmem_close);
REPLACE(copier_open);
REPLACE(clock_now);
REPLACE(getrandom);
REPLACE(net_join_group);
REPLACE(net_leave_group);
REPLACE(route_choose_source);

static const struct memory ram_memory = { .read = read_ram,
					  .write = write_ram,
					  .atomic = memory_read_modify_write };

int __wrap_procmem_open(struct procmem *mem, int fd)
{
	*mem = (struct procmem){ .memory = ram_memory, .fd = -1 };
	return 0;
}

void __wrap_copier_open(struct copier *copier, struct xroce_copier *shared, uid_t user)
{
	copier->memory = ram_memory;
}

void __wrap_procmem_close(struct procmem *mem)
{
}

uint64_t __wrap_clock_now(void)
{
	return rig.host.now;
}

ssize_t __wrap_getrandom(void *buf, size_t len, unsigned int flags)
{
	uint32_t value = ++rig.draws << 8;

	memset(buf, 0, len);
	memcpy(buf, &value, min(len, sizeof(value)));
	return len;
}

int __wrap_net_join_group(struct port *port, const union xroce_gid *group)
{
	rig.groups++;
	return 0;
}

void __wrap_net_leave_group(struct port *port, const union xroce_gid *group)
{
	require(rig.groups--);
}

int __wrap_route_choose_source(struct net *net, const union xroce_gid *dgid, int scope,
			       struct port **port, int *gid_index)
{
	*port = net_find_address(net, dgid, 0, gid_index);
	return *port ? 0 : -ENETUNREACH;
}

static uint32_t room(struct engine *engine, const struct qp *qp)
{
	return rig.room;
}

static void send_packet(struct engine *engine, const struct path *path, const struct packet *pkt)
{
	static struct raw_frame lost;
	bool full = rig.frames_in - rig.frames_out == RIG_FRAMES;
	struct raw_frame *raw = full ? &lost : &rig.frames[rig.frames_in++ % RIG_FRAMES];
	struct frame frame;

	require(pkt->len <= XROCE_MAX_MTU);
	raw->len = frame_build(raw->bytes, &path->route->header, &path->flow, pkt);
	require(frame_parse(&frame, raw->bytes, raw->len) == FRAME_OK);
}

static void transmit(struct qp *qp, const struct path *path, const struct packet *packets,
		     uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		send_packet(qp->config.engine, path, &packets[i]);
}

static void check_access(struct context *ctx)
{
	require(!ctx->memory.suspended && !ctx->worker->pauses);
}

static void ignore_nudge(struct worker *worker)
{
}

static void note_retry(struct host *host)
{
	rig.may_retry = true;
}

static void probe_batches(struct host *host, const struct path *path)
{
	require(path->route);
}

/* Frames are built at once. */
static void release_payload(struct engine *engine)
{
}

static bool send_mads(struct host *host, const struct path *path, const struct packet *packets,
		      uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		send_packet(&rig.worker.engine, path, &packets[i]);
	return true;
}

static bool flush_mads(struct host *host)
{
	return true;
}

static void pause_workers(struct net *net)
{
	host_pause(&rig.host);
}

static void resume_workers(struct net *net)
{
	host_resume(&rig.host);
}

static void route_settled(struct net *net, struct route *route)
{
	ucma_route_settled(&rig.host, route);
}

static void add_port(void)
{
	static const struct net_ops ops = { .route_settled = route_settled,
					    .pause_workers = pause_workers,
					    .resume_workers = resume_workers };

	rig.net = (struct net){ .ops = &ops, .timers = &rig.timers, .port_count = 1 };
	list_init(&rig.net.netdevs);
	list_init(&rig.net.groups);
	routes_init(&rig.net);
	rig.net.ports[0] = (struct port){
		.net = &rig.net,
		.name = "xroce0",
		.guid = 1,
		.netdev = { .name = "lo", .present = true, .running = true },
		.active = true,
		.active_mtu = XROCE_MAX_MTU,
		.gids = { { { .raw = { 0xfe, 0x80, [15] = 1 } }, true, LOOPBACK_IFINDEX, 0 },
			  { gid_from_ipv4(htonl(0xc0000201)), true, LOOPBACK_IFINDEX, 0 } },
	};
}

void rig_start(const uint8_t *data, size_t size)
{
	static const struct engine_ops ops = { room, transmit, release_payload };
	static const struct host_ops host_ops = {
		.probe_batches = probe_batches,
		.begin_access = check_access,
		.end_access = check_access,
		.nudge = ignore_nudge,
		.retry_commands = note_retry,
		.send_mads = send_mads,
		.flush_mads = flush_mads,
	};

	input_start(data, size);
	log_quiet = true;
	memset(ram, 0, sizeof(ram));
	rig.draws = rig.frames_in = rig.frames_out = rig.history_len = 0;
	rig.room = BURST_PACKETS;
	add_port();
	require(!host_init(&rig.host, &host_ops, &rig.net, &rig.timers) && !ucma_create(&rig.host));
	worker_init(&rig.worker, &rig.host, &ops, 48, epoll_create1(EPOLL_CLOEXEC));
	rig.host.now = rig.worker.engine.now = SEC;
	rig.client = (struct client){ .host = &rig.host, .pid = 1, .is_root = true };
}

void rig_finish(void)
{
	const struct engine *engine = &rig.worker.engine;
	struct route *route;

	dma_flush(engine->dma);
	client_abandon(&rig.client);
	require(!client_close_all(&rig.client));
	ucma_destroy(&rig.host);
	for (int i = 0; i < RESOURCES; i++)
		require(!rig.client.used[i]);
	require(!rig.host.qp_count && !rig.groups);
	require(!engine->in_flight && !engine->timers.root && !engine_has_work(engine));
	for (int i = 0; i < ROUTE_BUCKETS; i++)
		list_for_each(route, &rig.net.routes[i], node)
			require(!route->refs);
	routes_free(&rig.net);
	require(!rig.timers.root);
	host_destroy(&rig.host);
	worker_destroy(&rig.worker);
}

static int dispatch(const struct request *request, struct command *cmd)
{
	switch (request->op) {
	case XROCE_OPEN_DEVICE:
		cmd->fds_in = (struct message_fds){ .fd = { -1 }, .count = 1 };
		return context_open(&rig.client, request->arg, cmd);
	case XROCE_OPEN_CM:
		return ucma_open(&rig.client, cmd);
	case XROCE_CLOSE:
		return client_close_file(&rig.client, request->arg);
	case XROCE_UVERBS:
		return uverbs_command(&rig.client, request->arg, cmd);
	default:
		return ucma_command(&rig.client, request->arg, cmd);
	}
}

/* The body is on the heap and no longer than it claims, so that a sanitizer sees any overrun. */
int rig_serve(const struct request *request)
{
	void *body = malloc(request->len);
	struct command cmd = { .body = body, .len = request->len, .reply = rig.reply };
	int err;

	require(body);
	memcpy(body, request->body, request->len);
	if (rig.history_len < ARRAY_SIZE(rig.history))
		rig.history[rig.history_len++] = *request;
	dma_flush(rig.worker.engine.dma);
	rig.may_retry = false;
	err = dispatch(request, &cmd);
	if (err == COMMAND_WAITS) {
		for (int batches = 0; !rig.may_retry; batches++) {
			require(batches < IDLE_ROUNDS);
			engine_run(&rig.worker.engine);
			suspensions_end_pass(&rig.worker);
		}
		err = dispatch(request, &cmd);
	}
	require(err > COMMAND_WAITS && !rig.worker.pauses);
	require(err <= 0 && cmd.reply_len <= XROCE_MAX_REPLY - sizeof(struct xroce_reply));
	free(body);
	return err ?: (int)cmd.value;
}

void rig_work(void)
{
	struct engine *engine = &rig.worker.engine;
	uint32_t idle = 0;

	for (uint32_t i = 0; i < rig.worker.contexts.size; i++)
		doorbell_watch(&rig.worker, i);
	doorbells_poll(&rig.worker);
	dma_flush(engine->dma);
	for (int rounds = 0; rounds < ROUNDS && engine_has_work(engine);) {
		if (engine_run(engine) || !rig.room)
			rounds++;
		else
			require(++idle < IDLE_ROUNDS);
	}
	doorbells_try_sleep(&rig.worker);
}

void rig_pass_time(uint64_t duration)
{
	rig.worker.engine.now = rig.host.now += duration;
	timers_run(&rig.timers, rig.host.now);
	timers_run(&rig.worker.engine.timers, rig.host.now);
}

struct raw_frame *rig_take_frame(void)
{
	return rig.frames_out == rig.frames_in ? NULL : &rig.frames[rig.frames_out++ % RIG_FRAMES];
}

static void steer(const struct frame *frame)
{
	const struct packet *pkt = &frame->packet;
	struct port *port = &rig.net.ports[0];
	const struct group *group = group_find(&rig.host, port, &frame->flow.dgid);
	struct verbs_qp *qp = verbs_qp_of(qp_table_find(&rig.host, pkt->dest_qpn));

	if (qp)
		qp_receive(&qp->qp, frame);
	else if (pkt->dest_qpn == XROCE_QPN_GSI && pkt->len == XROCE_MAD_LEN)
		ucma_receive(&rig.host, port, &frame->flow, pkt->payload);
	else if (group)
		table_for_each(qp, &group->qps)
			qp_receive(&qp->qp, frame);
}

void rig_receive(const uint8_t *bytes, size_t len)
{
	uint8_t *copy = malloc(len);
	struct frame frame;

	require(copy);
	memcpy(copy, bytes, len);
	if (frame_parse(&frame, copy, len) == FRAME_OK)
		steer(&frame);
	free(copy);
}

void rig_exchange(void)
{
	const struct raw_frame *raw;

	rig_work();
	for (int i = 0; i < RIG_FRAMES && (raw = rig_take_frame()); i++)
		rig_receive(raw->bytes, raw->len);
	rig_work();
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "link/gso.h"

#include <alloca.h>
#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "loader/loader.h"
#include "wire/batch.h"
#include "wire/icrc.h"

/* UDP_MAX_SEGMENTS before Linux 6.9. A longer batch would be refused. */
#define OLD_SEGMENTS_MAX 64
/* What GSO_LEGACY_MAX_SIZE leaves after the headers. */
#define MESSAGE_MAX (65535 - 128)
/* The most that a packet has beside its payload: headers, pad and ICRC. */
#define PACKET_OVERHEAD (TRANSPORT_HEADERS_MAX + 3 + XROCE_ICRC_LEN)
/* What goes before a message, then a packet's headers, payload and ICRC. */
#define PACKET_IOVECS 4
/* The most messages in one sendmmsg(). */
#define CALL_MESSAGES 32U
/* Room is 0 while any message is unsent, so this is reached only by what cannot wait for room. */
#define UNSENT_MAX 1024

/* The messages for one sendmmsg(). */
struct writer {
	struct gso_socket *socket;
	uint32_t count, dropped;
	struct iovec *iov; /* the last in use */
	uint8_t *at;	   /* where the next headers, short payload or ICRC go */

	struct mmsghdr *headers;
	struct gso_message *messages;
};

struct unsent {
	struct list node;
	struct msghdr header;
	struct iovec iov;
	struct gso_message message;
	uint8_t bytes[];
};

static void capture(const struct link_burst *burst, const struct flow *flow,
		    const struct packet *pkt, uint32_t ipv4_id)
{
	uint8_t frame[XROCE_MAX_FRAME], *ip = frame + burst->header->len + sizeof(__be16);
	size_t len = frame_build(frame, burst->header, flow, pkt);
	size_t headers_len = frame + len - packet_wire_len(pkt) - ip;

	headers_resize(ip, headers_len, packet_wire_len(pkt), ipv4_id);
	headers_checksum(ip, headers_len);
	link_seal(burst, frame, len);
	burst->capture(burst, frame, len);
}

static bool is_copied(const struct packet *pkt)
{
	return pkt->len <= PAYLOAD_COPY_MAX;
}

static void append(struct writer *writer, const uint8_t *data, size_t len)
{
	struct iovec *last = writer->iov;

	if ((uint8_t *)last->iov_base + last->iov_len == data)
		last->iov_len += len;
	else
		*++writer->iov = (struct iovec){ (void *)data, len };
}

/* icrc is that of the IP and UDP headers that the packet will have on the wire. */
static void add_packet(struct writer *writer, uint32_t icrc, const struct packet *pkt, bool corrupt)
{
	bool in_place = pkt->is_spaced && xroce_opcodes[pkt->opcode].header_len == PAYLOAD_HEADROOM;
	uint8_t *bth = in_place ? (uint8_t *)pkt->payload - PAYLOAD_HEADROOM : writer->at;
	uint8_t *at = build_transport(bth, pkt), *piece = bth;
	__le32 stored;

	if (in_place || is_copied(pkt)) {
		at = in_place ? at + pkt->len : build_payload(at, pkt);
		icrc = icrc_from_bth(icrc, bth, at - bth);
	} else {
		uint32_t pad = -pkt->len % 4;

		icrc = icrc_from_bth(icrc, bth, at - bth);
		icrc = icrc_continue(icrc, pkt->payload, pkt->len);
		icrc = icrc_continue(icrc, memset(at, 0, 4), pad);
		append(writer, bth, at - bth);
		append(writer, pkt->payload, pkt->len);
		piece = at;
		at += pad;
	}
	stored = htole32(icrc ^ corrupt);
	at = mempcpy(at, &stored, sizeof(stored));
	append(writer, piece, at - piece);
	if (!in_place)
		writer->at = at;
}

/* How many packets, from the first, one message can hold. */
static uint32_t count_segments(const struct gso_socket *socket, const struct packet *packets,
			       uint32_t count)
{
	uint32_t gso_size = packet_wire_len(packets), len = gso_size, taken = 1;

	while (taken < min(count, socket->segments_max) && len == taken * gso_size) {
		uint32_t next = packet_wire_len(&packets[taken]);

		if (next > gso_size || len + next > MESSAGE_MAX)
			break;
		len += next;
		taken++;
	}
	return taken;
}

/* A pair costs more than a lone packet, so its second joins the next message if that has room. */
static uint32_t choose_segments(const struct gso_socket *socket, const struct packet *packets,
				uint32_t count)
{
	uint32_t taken = count_segments(socket, packets, count);

	if (taken == 2 && count > 2 &&
	    count_segments(socket, packets + 1, count - 1) >
		    count_segments(socket, packets + 2, count - 2))
		return 1;
	return taken > 1 && batch_may_begin_with(packets) ? taken : 1;
}

static void add_message(struct writer *writer, const struct link_burst *burst,
			const struct packet *packets, uint32_t count)
{
	struct gso_message *message = &writer->messages[writer->count];
	struct msghdr *header = &writer->headers[writer->count].msg_hdr;
	bool has_ids = gid_is_ipv4(&burst->flow.dgid);
	uint32_t icrc = 0, icrc_len = 0;
	struct flow flow = burst->flow;
	uint8_t headers[HEADERS_MAX];
	size_t headers_len;

	flow.src_port = writer->socket->src_port ?: flow.src_port;
	if (has_ids || __atomic_load_n(&writer->socket->omits_flow_labels, __ATOMIC_RELAXED))
		flow.flow_label = 0;
	headers_len = build_headers(headers, &flow, 0) - headers;
	*header = (struct msghdr){ .msg_iov = ++writer->iov };
	*writer->iov = (struct iovec){ message->scratch, 0 };
	message->burst = burst;
	message->flow_label = flow.flow_label;
	message->header = header;
	message->gso_size = count > 1 ? packet_wire_len(packets) : 0;
	message->packets = count;
	message->len = 0;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t len = packet_wire_len(&packets[i]);

		if (len != icrc_len) {
			headers_resize(headers, headers_len, len, IPV4_ID_FIRST);
			icrc = icrc_of_headers(headers, headers_len);
			icrc_len = len;
		}
		add_packet(writer, has_ids ? icrc ^ icrc_id_term(i) : icrc, &packets[i],
			   burst->corrupt);
		if (burst->capture)
			capture(burst, &flow, &packets[i], IPV4_ID_FIRST + (i << 16));
		message->len += len;
	}
	header->msg_iovlen = writer->iov + 1 - header->msg_iov;
	writer->socket->address(writer->socket, message);
	writer->count++;
	if (count > 1)
		counter_inc(&writer->socket->queue->batches_sent);
}

static void explain_drop(const struct flow *flow, int err)
{
	/* A full queue of the device's is ordinary loss. */
	if (err != ENOBUFS)
		log_limited("cannot send to %s: %s%s", gid_format(&flow->dgid).text, strerror(err),
			    err == EPERM ? "; a firewall rule drops UDP port 4791"
			    : err == EMSGSIZE
				    ? "; the route's MTU is too small for the QP's path MTU"
				    : "");
}

static void *rebase(void *pointer, const struct gso_message *from, struct gso_message *to)
{
	return pointer ? to->scratch + ((uint8_t *)pointer - from->scratch) : NULL;
}

/* With the lock. */
static bool keep(struct gso_socket *socket, const struct gso_message *message)
{
	const struct msghdr *header = message->header;
	size_t len = header->msg_iov->iov_len + message->len;
	struct unsent *unsent =
		socket->unsent_count < UNSENT_MAX ? malloc(sizeof(*unsent) + len) : NULL;
	uint8_t *at;

	if (!unsent)
		return false;
	*unsent = (struct unsent){ .header = *header,
				   .iov = { unsent->bytes, len },
				   .message = *message };
	unsent->header.msg_name = rebase(header->msg_name, message, &unsent->message);
	unsent->header.msg_control = rebase(header->msg_control, message, &unsent->message);
	unsent->header.msg_iov = &unsent->iov;
	unsent->header.msg_iovlen = 1;
	at = unsent->bytes;
	for (const struct iovec *iov = header->msg_iov; iov < header->msg_iov + header->msg_iovlen;
	     iov++)
		at = iov->iov_len ? mempcpy(at, iov->iov_base, iov->iov_len) : at;
	list_append(&socket->unsent, &unsent->node);
	counter_inc(&socket->unsent_count);
	return true;
}

static void send_messages(struct writer *writer)
{
	struct gso_socket *socket = writer->socket;
	bool full = counter_read(&socket->unsent_count);
	uint32_t next = 0;

	while (!full && next < writer->count) {
		int sent = sendmmsg(socket->fd, writer->headers + next, writer->count - next,
				    MSG_DONTWAIT);

		if (sent > 0) {
			next += sent;
		} else if (errno == EAGAIN) {
			full = true;
		} else {
			if (errno == EINVAL && writer->messages[next].flow_label)
				__atomic_store_n(&socket->omits_flow_labels, true,
						 __ATOMIC_RELAXED);
			explain_drop(&writer->messages[next].burst->flow, errno);
			writer->dropped += writer->messages[next++].packets;
		}
	}
	if (full) {
		pthread_mutex_lock(&socket->lock);
		for (; next < writer->count; next++)
			if (!keep(socket, &writer->messages[next]))
				writer->dropped += writer->messages[next].packets;
		pthread_mutex_unlock(&socket->lock);
	}
	writer->count = 0;
}

static void add_burst(struct writer *writer, const struct link_burst *burst)
{
	for (uint32_t i = 0, taken; i < burst->count; i += taken) {
		const struct packet *next = burst->packets + i;

		if (writer->count == CALL_MESSAGES)
			send_messages(writer);
		taken = burst->may_batch ? choose_segments(writer->socket, next, burst->count - i)
					 : 1;
		add_message(writer, burst, next, taken);
	}
}

uint32_t gso_transmit(struct gso_socket *socket, const struct link_burst *bursts, uint32_t count)
{
	struct writer writer = { .socket = socket };
	size_t packets = 0, copied = 0;

	for (const struct link_burst *burst = bursts; burst < bursts + count; burst++) {
		packets += burst->count;
		for (uint32_t i = 0; i < burst->count; i++)
			copied += is_copied(&burst->packets[i]) ? burst->packets[i].len : 0;
	}
	assert(packets && packets <= LINK_TX_MAX);
	/* Each page of a stack frame is probed, so room for the most would slow short packets. */
	writer.headers = alloca(min(packets, CALL_MESSAGES) * sizeof(*writer.headers));
	writer.messages = alloca(min(packets, CALL_MESSAGES) * sizeof(*writer.messages));
	writer.iov = alloca((packets * PACKET_IOVECS + 1) * sizeof(*writer.iov));
	writer.at = alloca(packets * PACKET_OVERHEAD + copied);
	for (uint32_t i = 0; i < count; i++)
		add_burst(&writer, &bursts[i]);
	send_messages(&writer);
	if (counter_read(&socket->late_drops))
		writer.dropped += __atomic_exchange_n(&socket->late_drops, 0, __ATOMIC_RELAXED);
	return writer.dropped;
}

bool gso_flush(struct gso_socket *socket)
{
	struct unsent *unsent;
	bool done;

	if (!counter_read(&socket->unsent_count))
		return true;
	pthread_mutex_lock(&socket->lock);
	list_for_each_safe(unsent, &socket->unsent, node) {
		if (sendmsg(socket->fd, &unsent->header, MSG_DONTWAIT) < 0) {
			if (errno == EAGAIN)
				break;
			__atomic_fetch_add(&socket->late_drops, unsent->message.packets,
					   __ATOMIC_RELAXED);
		}
		list_remove(&unsent->node);
		free(unsent);
		__atomic_fetch_sub(&socket->unsent_count, 1, __ATOMIC_RELAXED);
	}
	done = list_empty(&socket->unsent);
	pthread_mutex_unlock(&socket->lock);
	return done;
}

uint32_t gso_room(struct gso_socket *socket)
{
	return gso_flush(socket) ? 2 * LINK_TX_MAX : 0;
}

void gso_open(struct gso_socket *socket)
{
	socket->segments_max = loader_kernel_at_least(6, 9) ? BATCH_PACKETS_MAX : OLD_SEGMENTS_MAX;
	pthread_mutex_init(&socket->lock, NULL);
	list_init(&socket->unsent);
}

void gso_close(struct gso_socket *socket)
{
	struct unsent *unsent;

	list_for_each_safe(unsent, &socket->unsent, node)
		free(unsent);
	pthread_mutex_destroy(&socket->lock);
	close(socket->fd);
}

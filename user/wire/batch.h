/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A batch is one frame with several packets in its UDP payload, as segmentation and receive
 * offloads pass them. All are gso_size bytes long, except that the last may be shorter. On a wire
 * each has the frame's headers, with its own lengths and the next IPv4 id.
 *
 * xroce marks a received batch by giving it the UDP length of its first packet. A frame with one
 * packet is a batch of one.
 */
#ifndef XROCE_WIRE_BATCH_H
#define XROCE_WIRE_BATCH_H

#include "wire/packet.h"

/* UDP_MAX_SEGMENTS, from Linux 6.9. */
#define BATCH_PACKETS_MAX 128

struct batch {
	struct flow flow;
	const uint8_t *frame;
	uint32_t frame_len;
	uint32_t ip_offset, header_len; /* to the IP header, and through the UDP header */
	uint32_t end;			/* of the last packet; Ethernet may pad the frame */
	uint32_t gso_size;

	bool reversed; /* see batch_put_ack_first() */

	/* The current packet. */
	uint32_t offset;
	uint32_t ipv4_id; /* in the upper half; the lower has the flags */
};

/*
 * Find the packets, and make the first one current: FRAME_OK, FRAME_NOT_ROCE or XROCE_DROP_LENGTH.
 * The flow is filled in unless the frame is not RoCE.
 */
int batch_locate(struct batch *batch, const uint8_t *data, size_t len);
/* The same without a limit on the length of a packet. */
int datagram_locate(struct batch *batch, const uint8_t *data, size_t len);

/* Returns false after the last packet. */
static inline bool batch_next(struct batch *batch)
{
	uint32_t step = batch->reversed ? -1U : 1;

	batch->offset += step * batch->gso_size;
	batch->ipv4_id += step << 16;
	return batch->offset - batch->header_len < batch->end - batch->header_len;
}

/* Make the packet that is count further on current. There must be one. */
static inline void batch_skip(struct batch *batch, uint32_t count)
{
	batch->offset += count * batch->gso_size;
	batch->ipv4_id += count << 16;
}

/*
 * The current packet is a valid RC WRITE Only. Count those after it, up to most, that have the same
 * headers, except that each has the next PSN and is for the next bytes. None if it asks for an ACK.
 */
uint32_t batch_count_run(const struct batch *batch, uint32_t most);

/* Of a request and then an ACK, take the ACK first: its sender has swapped them to fit a batch. */
void batch_put_ack_first(struct batch *batch);

/* From the BTH through the ICRC. */
static inline uint32_t batch_packet_len(const struct batch *batch)
{
	return min(batch->gso_size, batch->end - batch->offset);
}

static inline bool batch_is_single(const struct batch *batch)
{
	return batch->header_len + batch->gso_size == batch->end;
}

/* The length of the frame that the current packet had, or would have had, on a wire. */
static inline uint32_t batch_frame_len(const struct batch *batch)
{
	return batch_is_single(batch) ? batch->frame_len
				      : batch->header_len + batch_packet_len(batch);
}

/*
 * frame_parse() for the current packet, except that frame->ip is NULL. After XROCE_DROP_LENGTH the
 * QPN is 0 if there is no BTH.
 */
int batch_parse(const struct batch *batch, struct frame *frame);

/* Write that frame in XROCE_MAX_FRAME bytes at out, and return its length. */
size_t batch_segment(const struct batch *batch, uint8_t *out);

/*
 * The current packet's ICRC, XOR the right one; or 0 if it is one that is accepted from Soft-RoCE.
 * The packet must hold a BTH and an ICRC.
 */
uint32_t batch_icrc_error(const struct batch *batch);

static inline bool batch_is_at_soft_roce_flush(const struct batch *batch)
{
	return xroce_is_soft_roce_flush((const void *)(batch->frame + batch->offset),
					batch_packet_len(batch) - XROCE_ICRC_LEN);
}

/* For such a packet: its ICRC, XOR the one that Soft-RoCE would give it. */
uint32_t batch_soft_roce_icrc_error(const struct batch *batch);

/*
 * For a frame that has not been marked, as in a capture: the length of the first packet if the
 * frame is a batch, or else 0. This is how the XDP program finds it.
 */
uint32_t batch_find_gso_size(const uint8_t *data, size_t len);

/* Whether nothing in a packet's payload could be taken there for the second packet's BTH. */
bool batch_may_begin_with(const struct packet *pkt);

/* Mark a frame as a batch. udp is its UDP header. */
void batch_mark(uint8_t *udp, uint32_t gso_size);

#endif

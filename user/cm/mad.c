// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cm/mad.h"

#include "wire/bytes.h"

#define MAD_HEADER_LEN 24
#define MAD_ATTRIBUTE  16
/* Base version 1, management class 7, class version 2, and the method Send. */
#define MAD_CM_SEND 0x01070203

#define REQ_LOCAL_GID  (MAD_HEADER_LEN + 56)
#define REQ_REMOTE_GID (MAD_HEADER_LEN + 72)

/* A run of bits in a MAD, and the member of struct cm_msg that holds it, shifted left. */
struct field {
	uint16_t first_bit;
	uint8_t bits, shift;
	uint8_t offset, size;
};

/* Positions count from the end of the MAD header, as in the specification's tables. */
#define PART(member, byte, bit, bits, shift)                                                  \
	{                                                                                     \
		(MAD_HEADER_LEN + (byte)) * 8 + (bit), bits, shift,                           \
			offsetof(struct cm_msg, member), sizeof(((struct cm_msg *)0)->member) \
	}
#define FIELD(member, byte, bit, bits) PART(member, byte, bit, bits, 0)

/* clang-format off */
static const struct field header_fields[] = {
	FIELD(tid,                 -16, 0, 64),
	FIELD(vendor_options,       -4, 0, 32),
	{ 0 },
};

static const struct field req_fields[] = {
	FIELD(local_id,              0, 0, 32),
	FIELD(vendor_id,             5, 0, 24),
	FIELD(service_id,            8, 0, 64),
	FIELD(guid,                 16, 0, 64),
	FIELD(qpn,                  32, 0, 24),
	FIELD(responder_resources,  35, 0,  8),
	FIELD(initiator_depth,      39, 0,  8),
	FIELD(remote_timeout,       43, 0,  5),
	FIELD(transport,            43, 5,  2),
	FIELD(flow_control,         43, 7,  1),
	FIELD(psn,                  44, 0, 24),
	FIELD(local_timeout,        47, 0,  5),
	FIELD(retry_count,          47, 5,  3),
	FIELD(pkey,                 48, 0, 16),
	FIELD(mtu,                  50, 0,  4),
	FIELD(rnr_retry_count,      50, 5,  3),
	FIELD(max_retries,          51, 0,  4),
	FIELD(srq,                  51, 4,  1),
	FIELD(local_lid,            52, 0, 16),
	FIELD(remote_lid,           54, 0, 16),
	FIELD(flow_label,           88, 0, 20),
	FIELD(traffic_class,        92, 0,  8),
	FIELD(hop_limit,            93, 0,  8),
	FIELD(ack_timeout,          95, 0,  5),
	{ 0 },
};

static const struct field mra_fields[] = {
	FIELD(local_id,              0, 0, 32),
	FIELD(remote_id,             4, 0, 32),
	FIELD(subject,               8, 0,  2),
	FIELD(service_timeout,       9, 0,  5),
	{ 0 },
};

static const struct field rej_fields[] = {
	FIELD(local_id,              0, 0, 32),
	FIELD(remote_id,             4, 0, 32),
	FIELD(subject,               8, 0,  2),
	FIELD(info_len,              9, 0,  7),
	FIELD(reason,               10, 0, 16),
	FIELD(guid,                 12, 0, 64),
	{ 0 },
};

static const struct field rep_fields[] = {
	FIELD(local_id,              0, 0, 32),
	FIELD(remote_id,             4, 0, 32),
	FIELD(qpn,                  12, 0, 24),
	PART(vendor_id,             15, 0,  8, 16),
	PART(vendor_id,             19, 0,  8, 8),
	FIELD(psn,                  20, 0, 24),
	PART(vendor_id,             23, 0,  8, 0),
	FIELD(responder_resources,  24, 0,  8),
	FIELD(initiator_depth,      25, 0,  8),
	FIELD(ack_delay,            26, 0,  5),
	FIELD(flow_control,         26, 7,  1),
	FIELD(rnr_retry_count,      27, 0,  3),
	FIELD(srq,                  27, 3,  1),
	FIELD(guid,                 28, 0, 64),
	{ 0 },
};

static const struct field id_fields[] = {
	FIELD(local_id,              0, 0, 32),
	FIELD(remote_id,             4, 0, 32),
	{ 0 },
};

static const struct field dreq_fields[] = {
	FIELD(local_id,              0, 0, 32),
	FIELD(remote_id,             4, 0, 32),
	FIELD(qpn,                   8, 0, 24),
	{ 0 },
};

static const struct field sidr_req_fields[] = {
	FIELD(local_id,              0, 0, 32),
	FIELD(pkey,                  4, 0, 16),
	FIELD(service_id,            8, 0, 64),
	{ 0 },
};

static const struct field sidr_rep_fields[] = {
	FIELD(remote_id,             0, 0, 32),
	FIELD(reason,                4, 0,  8),
	FIELD(qpn,                   8, 0, 24),
	FIELD(service_id,           12, 0, 64),
	FIELD(qkey,                 20, 0, 32),
	{ 0 },
};

/* Private data fills the end of every message. */
static const struct layout {
	const struct field *fields;
	uint8_t private_size;
} layouts[] = {
	[CM_REQ]      = { req_fields,       92 },
	[CM_MRA]      = { mra_fields,      222 },
	[CM_REJ]      = { rej_fields,      148 },
	[CM_REP]      = { rep_fields,      196 },
	[CM_RTU]      = { id_fields,       224 },
	[CM_DREQ]     = { dreq_fields,     220 },
	[CM_DREP]     = { id_fields,       224 },
	[CM_SIDR_REQ] = { sidr_req_fields, 216 },
	[CM_SIDR_REP] = { sidr_rep_fields, 136 },
};
/* clang-format on */

static uint64_t member_get(const struct cm_msg *msg, const struct field *field)
{
	const void *at = (const char *)msg + field->offset;

	switch (field->size) {
	case 1:
		return *(const uint8_t *)at;
	case 2:
		return *(const uint16_t *)at;
	case 4:
		return *(const uint32_t *)at;
	default:
		return *(const uint64_t *)at;
	}
}

static void member_or(struct cm_msg *msg, const struct field *field, uint64_t value)
{
	void *at = (char *)msg + field->offset;

	switch (field->size) {
	case 1:
		*(uint8_t *)at |= value;
		break;
	case 2:
		*(uint16_t *)at |= value;
		break;
	case 4:
		*(uint32_t *)at |= value;
		break;
	default:
		*(uint64_t *)at |= value;
	}
}

/* The whole bytes that a field touches, and its place in them. */
struct span {
	unsigned int byte, len, shift;
	uint64_t mask;
};

static struct span field_span(const struct field *field)
{
	unsigned int end = field->first_bit % 8 + field->bits;

	return (struct span){
		.byte = field->first_bit / 8,
		.len = DIV_ROUND_UP(end, 8),
		.shift = -end % 8,
		.mask = UINT64_MAX >> (64 - field->bits),
	};
}

static void encode_fields(uint8_t *mad, const struct cm_msg *msg, const struct field *field)
{
	for (; field->bits; field++) {
		struct span span = field_span(field);
		uint64_t value = member_get(msg, field) >> field->shift & span.mask;
		uint8_t *at = mad + span.byte;

		store_be(at, span.len, load_be(at, span.len) | value << span.shift);
	}
}

static void decode_fields(struct cm_msg *msg, const uint8_t *mad, const struct field *field)
{
	for (; field->bits; field++) {
		struct span span = field_span(field);
		uint64_t value = load_be(mad + span.byte, span.len) >> span.shift & span.mask;

		member_or(msg, field, value << field->shift);
	}
}

size_t cm_private_size(enum cm_kind kind)
{
	return layouts[kind].private_size;
}

void cm_encode(uint8_t mad[XROCE_MAD_LEN], const struct cm_msg *msg)
{
	size_t private_size = cm_private_size(msg->kind);

	memset(mad, 0, XROCE_MAD_LEN);
	store_be(mad, 4, MAD_CM_SEND);
	store_be(mad + MAD_ATTRIBUTE, 2, msg->kind);
	encode_fields(mad, msg, header_fields);
	encode_fields(mad, msg, layouts[msg->kind].fields);
	if (msg->kind == CM_REQ) {
		memcpy(mad + REQ_LOCAL_GID, &msg->local_gid, sizeof(msg->local_gid));
		memcpy(mad + REQ_REMOTE_GID, &msg->remote_gid, sizeof(msg->remote_gid));
	}
	memcpy(mad + XROCE_MAD_LEN - private_size, msg->private_data, private_size);
}

bool cm_decode(struct cm_msg *msg, const uint8_t mad[XROCE_MAD_LEN])
{
	uint16_t kind = load_be(mad + MAD_ATTRIBUTE, 2);
	size_t private_size;

	if (load_be(mad, 4) != MAD_CM_SEND || kind < CM_REQ || kind > CM_SIDR_REP)
		return false;
	memset(msg, 0, sizeof(*msg));
	msg->kind = kind;
	decode_fields(msg, mad, header_fields);
	decode_fields(msg, mad, layouts[kind].fields);
	if (kind == CM_REQ) {
		msg->local_gid = gid_from_bytes(mad + REQ_LOCAL_GID);
		msg->remote_gid = gid_from_bytes(mad + REQ_REMOTE_GID);
	}
	private_size = cm_private_size(kind);
	memcpy(msg->private_data, mad + XROCE_MAD_LEN - private_size, private_size);
	return true;
}

/* Here, unlike in a GID, twelve zero bytes precede an IPv4 address. */
static void encode_ip(uint8_t *out, union xroce_gid ip)
{
	if (gid_is_ipv4(&ip))
		ip.word[2] = 0;
	memcpy(out, &ip, sizeof(ip));
}

static union xroce_gid decode_ip(const uint8_t *in, unsigned int version)
{
	union xroce_gid ip = gid_from_bytes(in);

	return version == 4 ? gid_from_ipv4(ip.word[3]) : ip;
}

void cm_ip_header_encode(uint8_t *out, const struct cm_ip_header *header)
{
	out[0] = 0;
	out[1] = (gid_is_ipv4(&header->dst) ? 4 : 6) << 4;
	store_be(out + 2, 2, header->src_port);
	encode_ip(out + 4, header->src);
	encode_ip(out + 20, header->dst);
}

bool cm_ip_header_decode(struct cm_ip_header *header, const uint8_t *in)
{
	unsigned int version = in[1] >> 4;

	header->src_port = load_be(in + 2, 2);
	header->src = decode_ip(in + 4, version);
	header->dst = decode_ip(in + 20, version);
	return in[0] == 0 && (version == 4 || version == 6);
}

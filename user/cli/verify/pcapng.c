// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/verify/pcapng.h"

#include <endian.h>
#include <pcap/dlt.h>
#include <stdlib.h>
#include <string.h>

#include "cli/capture/pcapng.h"

#define LINKTYPE_RAW   101 /* the one link type of ours whose DLT_ value differs */
#define MAX_BLOCK_LEN  (16 << 20)
#define MAX_INTERFACES (1 << 16)

/* The fixed parts of the blocks' bodies. A section's follows its byte-order magic. */
struct section_header {
	uint16_t major, minor;
	uint32_t len[2];
};

struct pcapng_interface {
	uint16_t link_type, reserved;
	uint32_t snap_len;
};

struct packet_header {
	union {
		uint32_t interface;
		uint16_t obsolete_interface;
	};
	uint32_t time[2], captured, len;
};

static uint16_t get16(const struct pcapng_reader *reader, uint16_t value)
{
	return reader->big_endian ? be16toh(value) : le16toh(value);
}

static uint32_t get32(const struct pcapng_reader *reader, uint32_t value)
{
	return reader->big_endian ? be32toh(value) : le32toh(value);
}

static bool fail(struct pcapng_reader *reader, const char *error)
{
	reader->error = error;
	return false;
}

static bool read_bytes(struct pcapng_reader *reader, void *to, size_t len)
{
	return fread(to, 1, len, reader->file) == len || fail(reader, "it ends inside a block");
}

static bool read_byte_order(struct pcapng_reader *reader)
{
	uint32_t magic;

	if (!read_bytes(reader, &magic, sizeof(magic)))
		return false;
	reader->big_endian = be32toh(magic) == PCAPNG_BYTE_ORDER_MAGIC;
	return get32(reader, magic) == PCAPNG_BYTE_ORDER_MAGIC ||
	       fail(reader, "a section has no byte-order magic");
}

/* What follows a block's type. */
static bool read_block(struct pcapng_reader *reader)
{
	bool is_section = reader->type == PCAPNG_BLOCK_SECTION;
	uint32_t overhead = (3 + is_section) * sizeof(uint32_t), leading, trailing, len;

	if (!read_bytes(reader, &leading, sizeof(leading)) ||
	    (is_section && !read_byte_order(reader)))
		return false;
	len = get32(reader, leading);
	if (len < overhead || len > MAX_BLOCK_LEN || len % sizeof(uint32_t))
		return fail(reader, "a block has an impossible length");
	reader->body_len = len - overhead;
	free(reader->body);
	reader->body = malloc(reader->body_len ?: 1);
	if (!reader->body)
		return fail(reader, "out of memory");
	return read_bytes(reader, reader->body, reader->body_len) &&
	       read_bytes(reader, &trailing, sizeof(trailing)) &&
	       (trailing == leading || fail(reader, "a block's two lengths differ"));
}

static bool read_type(struct pcapng_reader *reader)
{
	int first = getc(reader->file);

	if (first == EOF || ungetc(first, reader->file) == EOF ||
	    !read_bytes(reader, &reader->type, sizeof(reader->type)))
		return false;
	reader->type = get32(reader, reader->type);
	return true;
}

static bool get_header(struct pcapng_reader *reader, void *header, size_t len)
{
	if (reader->body_len < len)
		return fail(reader, "a block is too short for its type");
	memcpy(header, reader->body, len);
	return true;
}

static bool start_section(struct pcapng_reader *reader)
{
	struct section_header header;

	reader->interface_count = 0;
	return get_header(reader, &header, sizeof(header)) &&
	       (get16(reader, header.major) == 1 || fail(reader, "its pcapng version is not 1"));
}

static bool add_interface(struct pcapng_reader *reader)
{
	struct pcapng_interface *all;

	if (reader->interface_count == MAX_INTERFACES)
		return fail(reader, "it has too many interfaces");
	all = reallocarray(reader->interfaces, reader->interface_count + 1, sizeof(*all));
	if (!all)
		return fail(reader, "out of memory");
	reader->interfaces = all;
	return get_header(reader, &all[reader->interface_count++], sizeof(*all));
}

/* Complete a record whose lengths are set. */
static bool locate_data(struct pcapng_reader *reader, struct record *record, uint32_t interface,
			size_t header_len)
{
	if (interface >= reader->interface_count)
		return fail(reader, "a frame's interface has not been described");
	if (record->captured > reader->body_len - header_len)
		return fail(reader, "a frame is longer than its block");
	record->link_type = get16(reader, reader->interfaces[interface].link_type);
	if (record->link_type == LINKTYPE_RAW)
		record->link_type = DLT_RAW;
	record->data = reader->body + header_len;
	return true;
}

static bool get_packet(struct pcapng_reader *reader, struct record *record)
{
	struct packet_header header;

	if (!get_header(reader, &header, sizeof(header)))
		return false;
	record->captured = get32(reader, header.captured);
	record->len = get32(reader, header.len);
	return locate_data(reader, record,
			   reader->type == PCAPNG_BLOCK_PACKET
				   ? get32(reader, header.interface)
				   : get16(reader, header.obsolete_interface),
			   sizeof(header));
}

/* It belongs to the first interface, and has only its original length. */
static bool get_simple_packet(struct pcapng_reader *reader, struct record *record)
{
	uint32_t snap_len =
		reader->interface_count ? get32(reader, reader->interfaces->snap_len) : 0;
	uint32_t len;

	if (!get_header(reader, &len, sizeof(len)))
		return false;
	record->len = get32(reader, len);
	record->captured = snap_len ? min(record->len, snap_len) : record->len;
	return locate_data(reader, record, 0, sizeof(len));
}

bool pcapng_open(struct pcapng_reader *reader, FILE *file)
{
	*reader = (struct pcapng_reader){ .file = file };
	if (!read_type(reader) || reader->type != PCAPNG_BLOCK_SECTION)
		return fail(reader, "unknown file format");
	return read_block(reader) && start_section(reader);
}

bool pcapng_next(struct pcapng_reader *reader, struct record *record)
{
	while (!reader->error && read_type(reader) && read_block(reader)) {
		switch (reader->type) {
		case PCAPNG_BLOCK_SECTION:
			start_section(reader);
			break;
		case PCAPNG_BLOCK_INTERFACE:
			add_interface(reader);
			break;
		case PCAPNG_BLOCK_PACKET:
		case PCAPNG_BLOCK_OBSOLETE_PACKET:
			return get_packet(reader, record);
		case PCAPNG_BLOCK_SIMPLE_PACKET:
			return get_simple_packet(reader, record);
		default:
			break;
		}
	}
	return false;
}

void pcapng_close(struct pcapng_reader *reader)
{
	free(reader->interfaces);
	free(reader->body);
}

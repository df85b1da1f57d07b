// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/capture/pcapng.h"

#include <string.h>
#include <xroce/wire.h>

#define OPTION_END	  0
#define OPTION_COMMENT	  1
#define SHB_USER_APPL	  4
#define IF_NAME		  2
#define IF_TSRESOL	  9
#define EPB_FLAGS	  2
#define LINKTYPE_ETHERNET 1
#define SNAP_LEN	  65535
#define MAX_STRING	  128

/* In this machine's byte order, which the section's header announces. */
struct block {
	size_t len;
	uint8_t body[XROCE_MAX_FRAME + 2 * MAX_STRING];
};

static void add(struct block *block, const void *data, size_t len)
{
	memset(mempcpy(block->body + block->len, data, len), 0, -len % 4);
	block->len += len + -len % 4;
}

static void add_option(struct block *block, uint16_t code, const void *value, uint16_t len)
{
	add(block, (uint16_t[]){ code, len }, 4);
	add(block, value, len);
}

static void add_string(struct block *block, uint16_t code, const char *text)
{
	if (*text)
		add_option(block, code, text, min(strlen(text), (size_t)MAX_STRING));
}

static void finish(FILE *file, uint32_t type, struct block *block)
{
	uint32_t total;

	add_option(block, OPTION_END, "", 0);
	total = block->len + 3 * sizeof(uint32_t);
	fwrite((uint32_t[]){ type, total }, sizeof(uint32_t), 2, file);
	fwrite(block->body, 1, block->len, file);
	fwrite(&total, sizeof(total), 1, file);
}

void pcapng_write_header(FILE *file)
{
	struct block block = { 0 };

	add(&block, &(uint32_t){ PCAPNG_BYTE_ORDER_MAGIC }, 4);
	add(&block, (uint16_t[]){ 1, 0 }, 4); /* the version */
	add(&block, &(int64_t){ -1 }, 8);     /* the section's length is unknown */
	add_string(&block, SHB_USER_APPL, "xroce " XROCE_VERSION);
	finish(file, PCAPNG_BLOCK_SECTION, &block);
}

void pcapng_write_interface(FILE *file, const char *name)
{
	struct block block = { 0 };

	add(&block, (uint16_t[]){ LINKTYPE_ETHERNET, 0 }, 4);
	add(&block, &(uint32_t){ SNAP_LEN }, 4);
	add_string(&block, IF_NAME, name);
	add_option(&block, IF_TSRESOL, &(uint8_t){ 9 }, 1); /* nanoseconds */
	finish(file, PCAPNG_BLOCK_INTERFACE, &block);
}

void pcapng_write_packet(FILE *file, const struct pcapng_packet *packet)
{
	uint32_t head[] = { packet->interface, packet->time >> 32, packet->time, packet->len,
			    packet->wire_len };
	struct block block;

	block.len = 0;
	add(&block, head, sizeof(head));
	add(&block, packet->data, packet->len);
	add_option(&block, EPB_FLAGS, &(uint32_t){ packet->direction }, 4);
	add_string(&block, OPTION_COMMENT, packet->comment);
	finish(file, PCAPNG_BLOCK_PACKET, &block);
}

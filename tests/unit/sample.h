/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Frames to test with: built to order, random, or read from captures. */
#ifndef XROCE_TESTS_UNIT_SAMPLE_H
#define XROCE_TESTS_UNIT_SAMPLE_H

#include "wire/packet.h"

#define SAMPLE_QPN 0x123456

struct sample {
	size_t len;
	size_t ip, udp, bth; /* offsets */
	uint8_t bytes[XROCE_MAX_FRAME + 512];
};

/* All zero but the packet gives untagged IPv4 from SAMPLE_PEER to SAMPLE_HOST. */
struct sample_spec {
	struct packet packet; /* a payload is made up */
	bool ipv6;
	enum sample_host {
		SAMPLE_DEFAULT,
		SAMPLE_HOST,
		SAMPLE_PEER,
		SAMPLE_STRANGER,
		SAMPLE_GROUP
	} from, to;
	unsigned int vlan_tags;	   /* up to 2 */
	unsigned int option_words; /* of IPv4, up to 10 */
};

union xroce_gid sample_gid(enum sample_host host, bool ipv6);
void sample_build(struct sample *s, const struct sample_spec *spec);

/* A valid packet with any opcode, size and encapsulation. */
struct sample_spec sample_random_spec(uint64_t *seed);

/* Make the frame len bytes long, and its IP and UDP lengths match. */
void sample_resize(struct sample *s, size_t len);

/* Store the right ICRC in the frame's last four bytes. */
void sample_seal(struct sample *s);

/* The bits of the byte at offset that the ICRC covers, for an offset from the IP header on. */
uint8_t sample_covered_bits(const struct sample *s, size_t offset);

/*
 * Call visit for each frame of each little-endian Ethernet pcap file that matches pattern, and
 * return how many there were. This does without libpcap, so that it can be cross-built.
 */
size_t sample_read_captures(const char *pattern, void (*visit)(struct sample *s));

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/sample.h"

#include <endian.h>
#include <err.h>
#include <glob.h>
#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <stdio.h>
#include <stdlib.h>

#include "wire/bytes.h"
#include "wire/icrc.h"

#define UDP_LEN	   8
#define PCAP_MAGIC 0xa1b2c3d4

union xroce_gid sample_gid(enum sample_host host, bool ipv6)
{
	union xroce_gid gid = { .raw = { 0x20, 0x01, 0x0d, 0xb8, [15] = host } };

	if (!ipv6)
		return gid_from_ipv4(
			htonl((host == SAMPLE_GROUP ? 0xe9fc0000 : 0xc0000200) | host));
	if (host == SAMPLE_GROUP)
		gid = (union xroce_gid){ .raw = { 0xff, 0x0e, [12] = 0x0d, 0xb8, 0, host } };
	return gid;
}

static bool is_ipv4(const struct sample *s)
{
	return s->bytes[s->ip] >> 4 == 4;
}

static void find_headers(struct sample *s)
{
	for (s->ip = ETH_HLEN;; s->ip += 4) {
		uint16_t type = load_be(s->bytes + s->ip - 2, 2);

		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			break;
	}
	s->udp = s->ip + (is_ipv4(s) ? (s->bytes[s->ip] & 0xf) * 4 : 40);
	s->bth = s->udp + UDP_LEN;
}

void sample_resize(struct sample *s, size_t len)
{
	s->len = len;
	if (is_ipv4(s))
		store_be(s->bytes + s->ip + 2, 2, len - s->ip);
	else
		store_be(s->bytes + s->ip + 4, 2, len - s->udp);
	store_be(s->bytes + s->udp + 4, 2, len - s->udp);
}

void sample_seal(struct sample *s)
{
	size_t end = s->len - XROCE_ICRC_LEN;
	uint32_t icrc =
		icrc_begin(s->bytes + s->ip, s->bth - s->ip, s->bytes + s->bth, end - s->bth);

	store_be(s->bytes + end, XROCE_ICRC_LEN, __builtin_bswap32(icrc));
}

static void add_ipv4_options(struct sample *s, size_t words)
{
	memmove(s->bytes + s->udp + 4 * words, s->bytes + s->udp, s->len - s->udp);
	memset(s->bytes + s->udp, IPOPT_NOP, 4 * words);
	s->bytes[s->ip] += words;
	find_headers(s);
	sample_resize(s, s->len + 4 * words);
}

void sample_build(struct sample *s, const struct sample_spec *spec)
{
	struct link_header link = { .len = 2 * ETH_ALEN,
				    .bytes = { 2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2 } };
	struct flow flow = {
		.sgid = sample_gid(spec->from ?: SAMPLE_PEER, spec->ipv6),
		.dgid = sample_gid(spec->to ?: SAMPLE_HOST, spec->ipv6),
		.src_port = 0xc123,
		.hop_limit = 64,
	};
	struct packet pkt = spec->packet;
	uint8_t payload[XROCE_MAX_MTU];
	uint64_t seed = pkt.len + pkt.psn;

	for (size_t i = 0; i < pkt.len; i++)
		payload[i] = prng_next(&seed);
	pkt.payload = payload;
	for (unsigned int left = spec->vlan_tags; left; left--, link.len += 4)
		store_be(link.bytes + link.len, 4,
			 (left > 1 ? ETH_P_8021AD : ETH_P_8021Q) * 0x10000U + 100);
	memset(s, 0, sizeof(*s));
	s->len = frame_build(s->bytes, &link, &flow, &pkt);
	find_headers(s);
	if (!spec->ipv6)
		add_ipv4_options(s, spec->option_words);
	sample_seal(s);
}

struct sample_spec sample_random_spec(uint64_t *seed)
{
	struct sample_spec spec = {};
	struct packet *pkt = &spec.packet;

	do
		pkt->opcode = prng_next(seed);
	while (!packet_flags(pkt));
	pkt->dest_qpn = SAMPLE_QPN;
	pkt->psn = prng_next(seed) & XROCE_MASK_24;
	if (packet_flags(pkt) & XROCE_HAS_PAYLOAD) {
		uint32_t limit = XROCE_MAX_MTU >> prng_next(seed) % 12;

		pkt->len = prng_next(seed) % (limit + 1);
	}
	if (!(packet_flags(pkt) & XROCE_IS_LAST))
		pkt->len &= ~3U;
	pkt->lacks_migreq = pkt->psn % 2;
	spec.ipv6 = prng_next(seed) % 2;
	spec.vlan_tags = prng_next(seed) % 3;
	spec.option_words = prng_next(seed) % 4 ? 0 : prng_next(seed) % 11;
	return spec;
}

uint8_t sample_covered_bits(const struct sample *s, size_t offset)
{
	size_t in_ip = offset - s->ip;

	if (offset == s->udp + 6 || offset == s->udp + 7 || offset == s->bth + 4)
		return 0;
	if (is_ipv4(s))
		return in_ip == 1 || in_ip == 8 || in_ip == 10 || in_ip == 11 ? 0 : 0xff;
	return in_ip == 0 ? 0xf0 : in_ip <= 3 || in_ip == 7 ? 0 : 0xff;
}

static size_t read_capture(const char *path, void (*visit)(struct sample *s))
{
	__le32 file_header[6], record[4];
	FILE *file = fopen(path, "re");
	struct sample s;
	size_t count;

	if (!file || fread(file_header, sizeof(file_header), 1, file) != 1 ||
	    le32toh(file_header[0]) != PCAP_MAGIC)
		errx(EXIT_FAILURE, "%s is not a little-endian pcap file", path);
	for (count = 0; fread(record, sizeof(record), 1, file) == 1; count++) {
		s = (struct sample){ .len = le32toh(record[2]) };
		if (s.len > sizeof(s.bytes) || fread(s.bytes, s.len, 1, file) != 1)
			errx(EXIT_FAILURE, "%s: cannot read frame %zu", path, count + 1);
		find_headers(&s);
		visit(&s);
	}
	fclose(file);
	return count;
}

size_t sample_read_captures(const char *pattern, void (*visit)(struct sample *s))
{
	size_t count = 0;
	glob_t files;

	if (glob(pattern, 0, NULL, &files))
		return 0;
	for (size_t i = 0; i < files.gl_pathc; i++)
		count += read_capture(files.gl_pathv[i], visit);
	globfree(&files);
	return count;
}

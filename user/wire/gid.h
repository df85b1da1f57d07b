/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* In RoCEv2 a GID is an IP address. */
#ifndef XROCE_WIRE_GID_H
#define XROCE_WIRE_GID_H

#include <netinet/in.h>
#include <string.h>
#include <xroce/wire.h>

#include "base/util.h"

static inline bool gid_equal(const union xroce_gid *a, const union xroce_gid *b)
{
	return !memcmp(a->raw, b->raw, sizeof(a->raw));
}

static inline bool gid_is_zero(const union xroce_gid *gid)
{
	return !(gid->word[0] | gid->word[1] | gid->word[2] | gid->word[3]);
}

static inline bool gid_is_ipv4(const union xroce_gid *gid)
{
	return !gid->word[0] && !gid->word[1] && gid->word[2] == htonl(0xffff);
}

static inline bool gid_is_link_local(const union xroce_gid *gid)
{
	return gid->raw[0] == 0xfe && (gid->raw[1] & 0xc0) == 0x80;
}

static inline bool gid_is_multicast(const union xroce_gid *gid)
{
	return gid_is_ipv4(gid) ? (gid->raw[12] & 0xf0) == 0xe0 : gid->raw[0] == 0xff;
}

static inline union xroce_gid gid_from_ipv4(__be32 addr)
{
	return (union xroce_gid){ .word = { 0, 0, htonl(0xffff), addr } };
}

static inline union xroce_gid gid_from_bytes(const void *raw)
{
	union xroce_gid gid;

	memcpy(gid.raw, raw, sizeof(gid.raw));
	return gid;
}

struct gid_text {
	char text[INET6_ADDRSTRLEN];
};

/* The usual notation for the IP address. Use as gid_format(&gid).text in an argument list. */
struct gid_text gid_format(const union xroce_gid *gid);

#endif

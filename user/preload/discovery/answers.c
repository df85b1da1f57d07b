// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/discovery/answers.h"

#include <stdlib.h>
#include <string.h>

void put_bytes(struct answers *out, const void *data, size_t len)
{
	size_t end = out->len + NLA_ALIGN(len);

	if (end > out->size) {
		char *bytes = realloc(out->bytes, 2 * end);

		if (!bytes) {
			out->failed = true;
			return;
		}
		out->bytes = bytes;
		out->size = 2 * end;
	}
	memset(mempcpy(out->bytes + out->len, data, len), 0, NLA_ALIGN(len) - len);
	out->len = end;
}

size_t answer_begin(struct answers *out, const struct nlmsghdr *request, uint16_t type,
		    uint16_t flags)
{
	struct nlmsghdr header = { 0, type, flags, request->nlmsg_seq, out->port };
	size_t start = out->len;

	put_bytes(out, &header, sizeof(header));
	return start;
}

void answer_end(struct answers *out, size_t start)
{
	if (!out->failed)
		((struct nlmsghdr *)(out->bytes + start))->nlmsg_len = out->len - start;
}

size_t nest_begin(struct answers *out, uint16_t type)
{
	size_t start = out->len;

	put_bytes(out, &(struct nlattr){ .nla_type = type }, NLA_HDRLEN);
	return start;
}

void nest_end(struct answers *out, size_t start)
{
	if (!out->failed)
		((struct nlattr *)(out->bytes + start))->nla_len = out->len - start;
}

void put_attribute(struct answers *out, uint16_t type, const void *value, size_t len)
{
	put_bytes(out, &(struct nlattr){ NLA_HDRLEN + len, type }, NLA_HDRLEN);
	put_bytes(out, value, len);
}

void put_u8(struct answers *out, uint16_t type, uint8_t value)
{
	put_attribute(out, type, &value, sizeof(value));
}

void put_u32(struct answers *out, uint16_t type, uint32_t value)
{
	put_attribute(out, type, &value, sizeof(value));
}

void put_u64(struct answers *out, uint16_t type, uint64_t value)
{
	put_attribute(out, type, &value, sizeof(value));
}

void put_string(struct answers *out, uint16_t type, const char *value)
{
	put_attribute(out, type, value, strlen(value) + 1);
}

const void *request_attribute(const struct nlmsghdr *request, uint16_t type, size_t len)
{
	for (size_t at = NLMSG_HDRLEN; at + NLA_HDRLEN <= request->nlmsg_len;) {
		const struct nlattr *attr = (const void *)((const char *)request + at);

		if (attr->nla_len < NLA_HDRLEN || attr->nla_len > request->nlmsg_len - at)
			break;
		if ((attr->nla_type & NLA_TYPE_MASK) == type)
			return attr->nla_len >= NLA_HDRLEN + len ? attr + 1 : NULL;
		at += NLA_ALIGN(attr->nla_len);
	}
	return NULL;
}

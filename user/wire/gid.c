// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "wire/gid.h"

#include <arpa/inet.h>

struct gid_text gid_format(const union xroce_gid *gid)
{
	struct gid_text out;

	if (gid_is_ipv4(gid))
		inet_ntop(AF_INET, &gid->word[3], out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, gid->raw, out.text, sizeof(out.text));
	return out;
}

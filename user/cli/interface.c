// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/interface.h"

#include <net/if.h>
#include <stdlib.h>

#include "cli/cli.h"

int interface_argument(int argc, char **argv, int first, int *ifindex)
{
	if (first < argc && argv[first][0] == '-')
		return usage_error("no such option: %s", argv[first]);
	if (argc != first + 1)
		return usage_error("name one interface");
	*ifindex = if_nametoindex(argv[first]);
	if (*ifindex)
		return EXIT_SUCCESS;
	log_line("no interface is named %s in this network namespace; `ip link` lists them",
		 argv[first]);
	return EXIT_FAILURE;
}

bool interface_device(const struct rpc *rpc, int ifindex, struct xroce_device_info *device)
{
	struct xroce_device_info devices[XROCE_MAX_DEVICES];
	struct rpc_call call = { .op = XROCE_LIST_DEVICES,
				 .reply = devices,
				 .reply_size = sizeof(devices) };

	if (rpc_call(rpc->sock, &call))
		return false;
	for (size_t i = 0; i < call.reply_len / sizeof(*device); i++) {
		if (devices[i].ifindex == (__u32)ifindex) {
			*device = devices[i];
			return true;
		}
	}
	return false;
}

enum xroce_link interface_read_link(const struct rpc *rpc, struct xroce_link_info *info)
{
	struct rpc_call call = { .op = XROCE_READ_LINK,
				 .arg = sizeof(*info),
				 .reply = info,
				 .reply_size = sizeof(*info) };

	*info = (struct xroce_link_info){ 0 };
	if (rpc_call(rpc->sock, &call))
		return XROCE_LINK_XDP;
	info->cause[sizeof(info->cause) - 1] = '\0';
	return call.value;
}

enum xroce_link interface_link(const struct rpc *rpc)
{
	struct xroce_link_info info;

	return interface_read_link(rpc, &info);
}

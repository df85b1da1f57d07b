// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Preloaded, it gives every interface the driver that DRIVER names, with LRO on. */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request, ...);

int ioctl(int fd, unsigned long request, ...)
{
	struct ethtool_drvinfo *info;
	struct ifreq *argument;
	va_list args;
	int result;

	va_start(args, request);
	argument = va_arg(args, struct ifreq *);
	va_end(args);
	result = syscall(SYS_ioctl, fd, request, argument);
	if (result || request != SIOCETHTOOL)
		return result;
	info = (void *)argument->ifr_data;
	if (info->cmd == ETHTOOL_GDRVINFO)
		snprintf(info->driver, sizeof(info->driver), "%s", getenv("DRIVER") ?: "");
	else if (info->cmd == ETHTOOL_GFLAGS)
		((struct ethtool_value *)info)->data |= ETH_FLAG_LRO;
	return 0;
}

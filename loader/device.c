// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "loader/device.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "loader/why.h"

#define OFFLOAD_WORDS ARRAY_SIZE(((struct loader_offloads *)0)->words)

/* A request that fails leaves its results as they were. */
static void ethtool(int ifindex, void *command)
{
	struct ifreq request = { .ifr_data = command };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	if (if_indextoname(ifindex, request.ifr_name))
		ioctl(fd, SIOCETHTOOL, &request);
	close(fd);
}

static struct ethtool_drvinfo driver_of(int ifindex)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };

	ethtool(ifindex, &info);
	return info;
}

/*
 * A bond, and netvsc once it has a virtual function, hand a native program to the devices below
 * them, whose frames an AF_XDP socket on the upper device refuses.
 *
 * Native XDP on a veth makes its peer segment each batch. Generic XDP gets the batch whole, and
 * AF_XDP can take it from Linux 6.6.
 */
enum loader_mode device_choose_mode(int ifindex, enum loader_mode asked)
{
	struct ethtool_drvinfo info = driver_of(ifindex);

	if (asked == LOADER_MODE_NATIVE || asked == LOADER_MODE_GENERIC)
		return asked;
	if (!strcmp(info.driver, "bonding") || !strcmp(info.driver, "hv_netvsc"))
		return LOADER_MODE_GENERIC;
	return asked == LOADER_MODE_AUTO && !strcmp(info.driver, "veth") &&
			       loader_kernel_at_least(6, 6)
		       ? LOADER_MODE_GENERIC
		       : LOADER_MODE_PREFER_NATIVE;
}

int loader_check_mode(int ifindex, enum loader_mode mode, char why[LOADER_WHY_LEN])
{
	if (mode != LOADER_MODE_NATIVE || strcmp(driver_of(ifindex).driver, "bonding") != 0)
		return 0;
	return why_printf(
		why, -ENOSYS,
		"%s is a bond, and in native mode its frames cannot reach AF_XDP; attach the program in generic mode",
		why_ifname(ifindex).text);
}

struct loader_offloads device_offloads(int ifindex)
{
	struct {
		__u32 cmd, size;
		struct ethtool_get_features_block blocks[OFFLOAD_WORDS];
	} get = { .cmd = ETHTOOL_GFEATURES, .size = OFFLOAD_WORDS };
	struct loader_offloads offloads;

	ethtool(ifindex, &get);
	for (size_t i = 0; i < OFFLOAD_WORDS; i++)
		offloads.words[i] = get.blocks[i].requested;
	return offloads;
}

void device_enable_offloads(int ifindex, const struct loader_offloads *offloads)
{
	struct ethtool_gfeatures count = { .cmd = ETHTOOL_GFEATURES };
	struct {
		__u32 cmd, size;
		struct ethtool_set_features_block blocks[OFFLOAD_WORDS];
	} set = { .cmd = ETHTOOL_SFEATURES };

	/* The kernel takes only its own number of words. */
	ethtool(ifindex, &count);
	set.size = min(count.size, OFFLOAD_WORDS);
	for (size_t i = 0; i < OFFLOAD_WORDS; i++)
		set.blocks[i].valid = set.blocks[i].requested = offloads->words[i];
	ethtool(ifindex, &set);
}

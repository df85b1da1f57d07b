// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_user_cm.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "net/netdev.h"
#include "wire/bytes.h"

#define RXE_ABI_VERSION 2
#define NODE_UEVENT	"MAJOR=%d\nMINOR=%d\nDEVNAME=infiniband/%s\nDEVMODE=0666\n"

struct dir {
	int root;
	char path[96];
};

static void make_parents(int root, char *path)
{
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdirat(root, path, 0755);
		*slash = '/';
	}
}

/* Renamed into place, so that a reader never sees half a file. */
static __printf(3, 4) void put(const struct dir *dir, const char *name, const char *fmt, ...)
{
	static const char draft[] = ".draft";
	int fd = openat(dir->root, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
			0644),
	    len;
	char path[192], text[128];
	va_list args;
	bool done;

	va_start(args, fmt);
	len = vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	snprintf(path, sizeof(path), "%s/%s", dir->path, name);

	done = fd >= 0 && write(fd, text, len) == len;
	if (done && renameat(dir->root, draft, dir->root, path)) {
		make_parents(dir->root, path);
		done = !renameat(dir->root, draft, dir->root, path);
	}
	if (!done)
		log_limited("cannot write /sys/%s: %m", path);
	if (fd >= 0)
		close(fd);
}

static __printf(2, 3) struct dir subdir(int root, const char *fmt, ...)
{
	struct dir dir = { .root = root };
	va_list args;

	va_start(args, fmt);
	vsnprintf(dir.path, sizeof(dir.path), fmt, args);
	va_end(args);
	return dir;
}

/* Groups of four digits, as GUIDs and GIDs are shown. */
static void put_hex(const struct dir *dir, const char *name, const void *bytes, size_t len)
{
	char text[41];

	for (size_t i = 0; i < len / 2; i++)
		snprintf(text + 5 * i, 6,
			 "%04x:", (uint16_t)load_be((const uint8_t *)bytes + 2 * i, 2));
	put(dir, name, "%.*s\n", (int)(len / 2 * 5 - 1), text);
}

/* So that /dev/infiniband can be listed. The preload library plays the node itself. */
static void list_node(int root, const char *name)
{
	struct dir nodes = subdir(root, "dev/infiniband");

	put(&nodes, name, "%s", "");
}

void sysfs_write_classes(int root)
{
	struct dir class = subdir(root, "class");

	list_node(root, "rdma_cm");
	put(&class, "infiniband_verbs/abi_version", "%d\n", IB_USER_VERBS_ABI_VERSION);
	put(&class, "misc/rdma_cm/abi_version", "%d\n", RDMA_USER_CM_ABI_VERSION);
	put(&class, "misc/rdma_cm/uevent", NODE_UEVENT, XROCE_UCMA_MAJOR, XROCE_UCMA_MINOR,
	    "rdma_cm");
	put(&class, "misc/rdma_cm/dev", "%d:%d\n", XROCE_UCMA_MAJOR, XROCE_UCMA_MINOR);
}

static void write_uverbs(const struct dir *dir, const struct port *port)
{
	put(dir, "ibdev", "%s\n", port->name);
	put(dir, "dev", "0:0\n");
	put(dir, "uevent", NODE_UEVENT, 0, 0, strrchr(dir->path, '/') + 1);
	put(dir, "abi_version", "%d\n", RXE_ABI_VERSION);
}

static void write_port(int root, const struct port *port)
{
	struct dir dir = subdir(root, "class/infiniband/%s/ports/1", port->name);

	put(&dir, "state", "%s\n", port->active ? "4: ACTIVE" : "1: DOWN");
	put(&dir, "phys_state", "%s\n", port->active ? "5: LinkUp" : "3: Disabled");
	put(&dir, "link_layer", "Ethernet\n");
	put(&dir, "rate", "10 Gb/sec (1X QDR)\n");
	put(&dir, "cap_mask", "0x%08x\n", IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS);
	put(&dir, "lid", "0x0\n");
	put(&dir, "lid_mask_count", "0\n");
	put(&dir, "sm_lid", "0x0\n");
	put(&dir, "sm_sl", "0\n");
	put(&dir, "pkeys/0", "0x%04x\n", XROCE_PKEY_DEFAULT);
}

void sysfs_write_device(int root, const struct port *port)
{
	struct dir dir = subdir(root, "class/infiniband/%s", port->name);
	struct dir net = subdir(root, "%s/device/net/%s", dir.path, port->netdev.name);
	struct dir own = subdir(root, "%s/device/infiniband_verbs/uverbs%u", dir.path, port->index);
	struct dir class = subdir(root, "class/infiniband_verbs/uverbs%u", port->index);

	put(&dir, "uevent", "NAME=%s\n", port->name);
	put(&dir, "node_type", "1: CA\n");
	put(&dir, "node_desc", "xroce\n");
	put(&dir, "fw_ver", "%s\n", XROCE_VERSION);
	put(&dir, "parent", "%s\n", port->netdev.name);
	put_hex(&dir, "node_guid", &port->guid, sizeof(port->guid));
	put_hex(&dir, "sys_image_guid", &port->guid, sizeof(port->guid));
	/* This is what binds the rxe provider to a device of another name. */
	put(&dir, "device/modalias", "rdma_device:Nrxe\n");
	put(&dir, "device/numa_node", "-1\n");
	put(&net, "ifindex", "%d\n", port->ifindex ? port->ifindex : LOOPBACK_IFINDEX);
	write_uverbs(&own, port);
	write_uverbs(&class, port);
	list_node(root, strrchr(class.path, '/') + 1);
	write_port(root, port);
}

void sysfs_write_counter(int root, const struct port *port, const char *path, uint64_t value)
{
	struct dir dir = subdir(root, "class/infiniband/%s/ports/1", port->name);

	put(&dir, path, "%llu\n", (unsigned long long)value);
}

/* libibverbs wants a zero GID and a type even for an empty slot. */
void sysfs_write_gids(int root, const struct port *port)
{
	struct dir gids = subdir(root, "class/infiniband/%s/ports/1/gids", port->name);
	struct dir types = subdir(root, "class/infiniband/%s/ports/1/gid_attrs/types", port->name);
	struct dir ndevs = subdir(root, "class/infiniband/%s/ports/1/gid_attrs/ndevs", port->name);

	for (int i = 0; i < PORT_GIDS; i++) {
		static const union xroce_gid zero;
		const struct port_gid *entry = &port->gids[i];
		char name[8];

		snprintf(name, sizeof(name), "%d", i);
		put(&types, name, "RoCE v2\n");
		put(&ndevs, name, "%s%s",
		    entry->valid ? netdev_name(port->net, entry->ifindex) : "",
		    entry->valid ? "\n" : "");
		put_hex(&gids, name, entry->valid ? &entry->gid : &zero, sizeof(zero));
	}
}

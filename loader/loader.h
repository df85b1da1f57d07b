/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Attaching, adopting and detaching the XDP program, and finding its maps. All of it needs
 * privilege. Functions return 0 or -errno, and on failure leave in why a sentence that names the
 * cause and the remedy.
 */
#ifndef XROCE_LOADER_LOADER_H
#define XROCE_LOADER_LOADER_H

#include <stdbool.h>
#include <xroce/maps.h>

#define LOADER_WHY_LEN 320

/* The oldest kernel that the programs are known to load on. */
#define LOADER_KERNEL_MAJOR 6
#define LOADER_KERNEL_MINOR 1

enum loader_mode {
	LOADER_MODE_AUTO, /* generic where batches then arrive whole, else as the last one */
	LOADER_MODE_NATIVE,
	LOADER_MODE_GENERIC,
	LOADER_MODE_PREFER_NATIVE, /* native if that works there, else generic */
};

enum loader_map {
	LOADER_MAP_CONFIG,
	LOADER_MAP_XSKS,
	LOADER_MAP_ADDRS,
	LOADER_MAP_QPS,
	LOADER_MAP_QP_STATS,
	LOADER_MAP_QP_PROTO,
	LOADER_MAP_DROPS,
	LOADER_MAP_REJECTS,
	LOADER_MAP_QUEUES, /* an older program lacks it, and its descriptor is then -1 */
	LOADER_MAPS,
};

/* Bits of ethtool's features. */
struct loader_offloads {
	__u32 words[4];
};

/* xroce's program on one interface. */
struct loader_program {
	int ifindex;
	__u32 prog_id;
	__u32 dispatcher_id;	     /* if not 0, libxdp's program, which runs it among others */
	enum loader_mode mode;	     /* NATIVE or GENERIC */
	bool is_ours;		     /* loader_acquire() attached it */
	int link_fd;		     /* or -1; closing the link detaches it */
	struct loader_offloads lost; /* by attaching it */
	int map_fd[LOADER_MAPS];
	__u32 map_id[LOADER_MAPS];
};

/*
 * Find the attached program. -ENOENT: none; -EEXIST: not xroce's; -EPROTO: another version's.
 * After a failure prog holds no descriptor, but still gives the ids and mode of any program found.
 */
int loader_adopt(struct loader_program *prog, int ifindex, char why[LOADER_WHY_LEN]);

/*
 * Adopt the attached program, whatever its mode, or else attach one until loader_retire().
 * On success why is empty, unless native mode was preferred and failed: then it says why.
 */
int loader_acquire(struct loader_program *prog, int ifindex, enum loader_mode mode,
		   char why[LOADER_WHY_LEN]);

/* -ENOSYS if a program in that mode could never steer the interface's frames to its sockets. */
int loader_check_mode(int ifindex, enum loader_mode mode, char why[LOADER_WHY_LEN]);

/* Close the descriptors. */
void loader_release(struct loader_program *prog);
/* The same, and undo what loader_acquire() did to the interface. */
void loader_retire(struct loader_program *prog);

/*
 * Attach a program that outlives this process, as `ip link` does; -EALREADY if xroce's is there.
 * On success why is as for loader_acquire(). Detaching removes any version's, but no foreign one.
 */
int loader_attach(int ifindex, enum loader_mode mode, char why[LOADER_WHY_LEN]);
int loader_detach(int ifindex, char why[LOADER_WHY_LEN]);

/*
 * User space cannot add to a map value without racing the XDP program, so a second, tiny program
 * does it. Returns that program's descriptor, bound to prog's maps.
 */
int loader_load_tally(const struct loader_program *prog, char why[LOADER_WHY_LEN]);

/*
 * Add delta's counters to the xroce_qp_stats entry of delta->qpn, if there is one, and its ICRC
 * errors to xroce_drops. This needs no privilege.
 */
int loader_tally(int tally_fd, const struct xroce_qp_stats *delta);

/* Read xroce_drops through its descriptor. This needs no privilege either. */
int loader_read_drops(int drops_fd, __u64 drops[XROCE_DROP_REASONS]);

/* Whether the kernel accepts the program, which is loaded and dropped again. */
int loader_probe(char why[LOADER_WHY_LEN]);

bool loader_kernel_at_least(unsigned int major, unsigned int minor);
const char *loader_map_name(enum loader_map map);
const char *loader_mode_name(enum loader_mode mode);

#endif

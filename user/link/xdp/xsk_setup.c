// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "link/xdp/xsk_setup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef XDP_USE_SG
#define XDP_USE_SG (1 << 4)
#endif

/*
 * The kernel publishes received frames before it releases the fill entries that their buffers came
 * from, so a buffer that is handed back at once can occupy two entries.
 */
#define FILL_RING_SIZE(size) roundup_pow2(2 * xsk_rx_chunks(size))
#define TX_RING_SIZE	     (XSK_SLOT_CHUNKS * XSK_TX_SLOTS)
/* In copy mode, frames queued further on count against this. The slots are the real limit. */
#define SEND_BUFFER (8 << 20)

static int register_umem(int socket_fd, int umem_fd, size_t size)
{
	struct xdp_umem_reg reg = { .len = size, .chunk_size = XSK_CHUNK };
	void *umem;
	int err;

	if (ftruncate(umem_fd, size) || fcntl(umem_fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW))
		return -errno;
	umem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, umem_fd, 0);
	if (umem == MAP_FAILED)
		return -errno;
	reg.addr = (uintptr_t)umem;
	/* Older headers leave padding here that newer kernels would read as a field. */
	err = setsockopt(socket_fd, SOL_XDP, XDP_UMEM_REG, &reg,
			 offsetof(struct xdp_umem_reg, flags))
		      ? -errno
		      : 0;
	munmap(umem, size); /* the kernel has pinned the pages */
	return err;
}

int xsk_create(struct xsk_size size, int *socket_fd, int *umem_fd)
{
	int err;

	*socket_fd = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0);
	if (*socket_fd < 0)
		return -errno;
	setsockopt(*socket_fd, SOL_SOCKET, SO_SNDBUFFORCE, &(int){ SEND_BUFFER }, sizeof(int));
	*umem_fd = memfd_create("xroce-umem", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	err = *umem_fd < 0 ? -errno : register_umem(*socket_fd, *umem_fd, xsk_umem_size(size));
	if (err) {
		close(*socket_fd);
		if (*umem_fd >= 0)
			close(*umem_fd);
	}
	return err;
}

/* libxdp's two ring types have the same fields. */
#define MAP_RING(xsk, nth, which, at, entries, entry_type, page_offset)                         \
	({                                                                                      \
		uint8_t *base_ = map_ring(xsk, nth, (at).desc + (entries) * sizeof(entry_type), \
					  page_offset);                                         \
		if (base_)                                                                      \
			(xsk)->which = (typeof((xsk)->which)){                                  \
				.mask = (entries)-1,                                            \
				.size = (entries),                                              \
				.producer = (void *)(base_ + (at).producer),                    \
				.consumer = (void *)(base_ + (at).consumer),                    \
				.flags = (void *)(base_ + (at).flags),                          \
				.ring = base_ + (at).desc,                                      \
			};                                                                      \
		base_ != NULL;                                                                  \
	})

static void *map_ring(struct xsk *xsk, int nth, size_t size, off_t offset)
{
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
			  xsk->queue.fd, offset);

	if (base == MAP_FAILED)
		return NULL;
	xsk->mappings[nth] = (struct xsk_mapping){ base, size };
	return base;
}

static bool size_ring(const struct xsk *xsk, int ring, uint32_t entries)
{
	return !setsockopt(xsk->queue.fd, SOL_XDP, ring, &entries, sizeof(entries));
}

static bool make_rings(struct xsk *xsk)
{
	struct xdp_mmap_offsets at;
	socklen_t len = sizeof(at);

	return size_ring(xsk, XDP_RX_RING, xsk->size.rx_entries) &&
	       size_ring(xsk, XDP_UMEM_FILL_RING, FILL_RING_SIZE(xsk->size)) &&
	       size_ring(xsk, XDP_TX_RING, TX_RING_SIZE) &&
	       size_ring(xsk, XDP_UMEM_COMPLETION_RING, TX_RING_SIZE) &&
	       !getsockopt(xsk->queue.fd, SOL_XDP, XDP_MMAP_OFFSETS, &at, &len) &&
	       MAP_RING(xsk, 0, rx, at.rx, xsk->size.rx_entries, struct xdp_desc,
			XDP_PGOFF_RX_RING) &&
	       MAP_RING(xsk, 1, fill, at.fr, FILL_RING_SIZE(xsk->size), __u64,
			XDP_UMEM_PGOFF_FILL_RING) &&
	       MAP_RING(xsk, 2, tx, at.tx, TX_RING_SIZE, struct xdp_desc, XDP_PGOFF_TX_RING) &&
	       MAP_RING(xsk, 3, completion, at.cr, TX_RING_SIZE, __u64,
			XDP_UMEM_PGOFF_COMPLETION_RING);
}

static bool hand_out_buffers(struct xsk *xsk)
{
	uint32_t chunks = xsk_rx_chunks(xsk->size), index = 0;

	xsk->refilled_at = calloc(chunks, sizeof(*xsk->refilled_at));
	if (!xsk->refilled_at || !xsk_ring_prod__reserve(&xsk->fill, chunks, &index))
		return false;
	for (uint32_t i = 0; i < chunks; i++)
		*xsk_ring_prod__fill_addr(&xsk->fill, index + i) = (uint64_t)i * XSK_CHUNK;
	xsk_ring_prod__submit(&xsk->fill, chunks);
	for (uint32_t i = 0; i < xsk->size.tx_slots; i++)
		xsk->free_slots[xsk->free_count++] = i;
	return true;
}

int xsk_open(struct xsk **out, int socket_fd, int umem_fd, struct xsk_size size)
{
	struct xsk *xsk = calloc(1, sizeof(*xsk));
	int err;

	if (!xsk) {
		close(socket_fd);
		close(umem_fd);
		return -ENOMEM;
	}
	xsk->queue = (struct link_queue){ .ops = &xsk_ops, .fd = socket_fd };
	xsk->size = size;
	pthread_mutex_init(&xsk->tx_lock, NULL);
	xsk->umem = mmap(NULL, xsk_umem_size(size), PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_POPULATE, umem_fd, 0);
	err = xsk->umem != MAP_FAILED && make_rings(xsk) ? 0 : -errno;
	close(umem_fd);
	if (!err && !hand_out_buffers(xsk))
		err = -ENOMEM;
	if (err) {
		xsk_ops.close(&xsk->queue);
		return err;
	}
	*out = xsk;
	return 0;
}

int xsk_bind(struct xsk *xsk, int ifindex, uint32_t queue, enum xsk_mode mode)
{
	/* Given XDP_USE_NEED_WAKEUP, Intel's drivers stop the whole queue when the RX ring is full.
	 */
	static const uint16_t flags[] = {
		[XSK_COPY] = XDP_COPY | XDP_USE_NEED_WAKEUP,
		[XSK_COPY_MULTI_BUFFER] = XDP_COPY | XDP_USE_NEED_WAKEUP | XDP_USE_SG,
		[XSK_ZERO_COPY] = XDP_ZEROCOPY,
	};
	struct sockaddr_xdp addr = {
		.sxdp_family = AF_XDP,
		.sxdp_flags = flags[mode],
		.sxdp_ifindex = ifindex,
		.sxdp_queue_id = queue,
	};

	xsk->mode = mode;
	xsk->queue.zero_copy = mode == XSK_ZERO_COPY;
	return bind(xsk->queue.fd, (struct sockaddr *)&addr, sizeof(addr)) ? -errno : 0;
}

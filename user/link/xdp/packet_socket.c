// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "link/xdp/packet_socket.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <netinet/udp.h>
#include <unistd.h>

#include "wire/bytes.h"

#ifndef VIRTIO_NET_HDR_GSO_UDP_L4
#define VIRTIO_NET_HDR_GSO_UDP_L4 5 /* Linux 6.2; an older one refuses the message */
#endif

/* Even doubled by the kernel, it fills before a default qdisc, so senders wait and lose nothing. */
#define SEND_BUFFER (256 << 10)
/* What the largest slab cache leaves after the headroom and skb_shared_info. */
#define SKB_HEAD_MAX 7680

int packet_socket_create(int ifindex)
{
	struct sockaddr_ll addr = { .sll_family = AF_PACKET, .sll_ifindex = ifindex };
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog filter = { 1, &drop };
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), err;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &(int){ SEND_BUFFER }, sizeof(int));
	/* The serving process could otherwise bind it again, and read the host's traffic. */
	if (!setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_LOCK_FILTER, &(int){ 1 }, sizeof(int)) &&
	    !setsockopt(fd, SOL_PACKET, PACKET_VNET_HDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, (struct sockaddr *)&addr, sizeof(addr)))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/* What checksum offload expects to find in the UDP header. */
static uint16_t pseudo_header_sum(const struct flow *flow, uint32_t udp_len)
{
	uint32_t sum = IPPROTO_UDP + udp_len;

	for (size_t i = gid_is_ipv4(&flow->dgid) ? 12 : 0; i < sizeof(flow->dgid); i += 2)
		sum += load_be(flow->sgid.raw + i, 2) + load_be(flow->dgid.raw + i, 2);
	sum = (sum & 0xffff) + (sum >> 16);
	return sum + (sum >> 16);
}

static void address(const struct gso_socket *socket, struct gso_message *message)
{
	const struct link_burst *burst = message->burst;
	struct virtio_net_hdr offload = { 0 };
	uint8_t *frame = message->scratch + sizeof(offload);
	uint8_t *end = build_headers(build_link(frame, burst->header, &burst->flow), &burst->flow,
				     message->len);

	offload.hdr_len = end - frame;
	if (message->gso_size) {
		offload.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM;
		offload.gso_type = VIRTIO_NET_HDR_GSO_UDP_L4;
		offload.gso_size = message->gso_size;
		offload.csum_start = offload.hdr_len - sizeof(struct udphdr);
		offload.csum_offset = offsetof(struct udphdr, check);
		store_be(frame + offload.csum_start + offload.csum_offset, 2,
			 pseudo_header_sum(&burst->flow, sizeof(struct udphdr) + message->len));
	}
	/* The kernel puts hdr_len bytes in the skb's head, and takes whole pages for the rest. */
	if (offload.hdr_len + message->len <= SKB_HEAD_MAX)
		offload.hdr_len += message->len;
	memcpy(message->scratch, &offload, sizeof(offload));
	*message->header->msg_iov = (struct iovec){ message->scratch, end - message->scratch };
}

void packet_socket_open(struct gso_socket *socket, int fd, struct link_queue *queue)
{
	*socket = (struct gso_socket){ .fd = fd, .address = address, .queue = queue };
	gso_open(socket);
}

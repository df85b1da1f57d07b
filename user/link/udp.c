// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "link/udp.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/sock_diag.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <unistd.h>

#include "link/gso.h"
#include "wire/bytes.h"

#ifndef IPV6_FLOWINFO
#define IPV6_FLOWINFO 11 /* in <linux/in6.h>, which clashes with the C library's headers */
#endif

/* The kernel doubles a buffer's size, after limiting it to net.core.rmem_max or wmem_max. */
#define SEND_BUFFER (256 << 10)

/* For the Ethernet, VLAN, IPv6 and UDP headers. The payload behind a lone BTH is then aligned. */
#define HEADROOM  68
#define DATAGRAMS (sizeof(((struct link_frames *)0)->data) / LINK_FRAME_MAX)

struct udp {
	struct link_queue queue;
	struct gso_socket socket;
	struct link_header link; /* for the frames that it makes of datagrams */
	uint8_t port;
};

union address {
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

/* Where the kernel puts what it tells of a datagram. */
struct envelope {
	union address from;
	struct iovec iov;
	_Alignas(struct cmsghdr) uint8_t options[192];
};

static struct udp *udp_of(struct link_queue *queue)
{
	return container_of(queue, struct udp, queue);
}

static void add_option(struct msghdr *header, int level, int type, const void *value, size_t len)
{
	struct cmsghdr *option = (void *)((uint8_t *)header->msg_control + header->msg_controllen);

	memset(option, 0, CMSG_SPACE(len));
	*option = (struct cmsghdr){ .cmsg_len = CMSG_LEN(len),
				    .cmsg_level = level,
				    .cmsg_type = type };
	memcpy(CMSG_DATA(option), value, len);
	header->msg_controllen += CMSG_SPACE(len);
}

/* An IPv6 socket takes these too. */
static void address_ipv4(struct msghdr *header, const struct flow *flow, int ifindex)
{
	struct in_pktinfo source = { .ipi_ifindex = ifindex,
				     .ipi_spec_dst.s_addr = flow->sgid.word[3] };
	struct sockaddr_in *to = header->msg_name;

	*to = (struct sockaddr_in){ .sin_family = AF_INET,
				    .sin_port = htons(XROCE_UDP_PORT),
				    .sin_addr.s_addr = flow->dgid.word[3] };
	header->msg_namelen = sizeof(*to);
	add_option(header, IPPROTO_IP, IP_PKTINFO, &source, sizeof(source));
	add_option(header, IPPROTO_IP, IP_TOS, &(int){ flow->traffic_class }, sizeof(int));
	/* The kernel refuses 0, which stays on the link just as 1 does. */
	add_option(header, IPPROTO_IP, IP_TTL, &(int){ flow->hop_limit ?: 1 }, sizeof(int));
}

static void address_ipv6(struct msghdr *header, const struct flow *flow, int ifindex,
			 uint32_t flow_label)
{
	struct in6_pktinfo source = { .ipi6_ifindex = ifindex };
	struct sockaddr_in6 *to = header->msg_name;
	__be32 label = htonl(flow_label & 0xfffff);

	*to = (struct sockaddr_in6){ .sin6_family = AF_INET6,
				     .sin6_port = htons(XROCE_UDP_PORT),
				     .sin6_scope_id = ifindex };
	memcpy(&to->sin6_addr, flow->dgid.raw, sizeof(to->sin6_addr));
	memcpy(&source.ipi6_addr, flow->sgid.raw, sizeof(source.ipi6_addr));
	header->msg_namelen = sizeof(*to);
	add_option(header, IPPROTO_IPV6, IPV6_PKTINFO, &source, sizeof(source));
	add_option(header, IPPROTO_IPV6, IPV6_TCLASS, &(int){ flow->traffic_class }, sizeof(int));
	add_option(header, IPPROTO_IPV6, IPV6_HOPLIMIT, &(int){ flow->hop_limit }, sizeof(int));
	if (label)
		add_option(header, IPPROTO_IPV6, IPV6_FLOWINFO, &label, sizeof(label));
}

static void address(const struct gso_socket *socket, struct gso_message *message)
{
	const struct flow *flow = &message->burst->flow;
	struct msghdr *header = message->header;

	header->msg_name = message->scratch;
	header->msg_control = message->scratch + CMSG_ALIGN(sizeof(union address));
	if (gid_is_ipv4(&flow->dgid))
		address_ipv4(header, flow, socket->queue->ifindex);
	else
		address_ipv6(header, flow, socket->queue->ifindex, message->flow_label);
	if (message->gso_size)
		add_option(header, SOL_UDP, UDP_SEGMENT, &(uint16_t){ message->gso_size },
			   sizeof(uint16_t));
}

static uint32_t room(struct link_queue *queue)
{
	return gso_room(&udp_of(queue)->socket);
}

static uint32_t transmit(struct link_queue *queue, const struct link_burst *bursts, uint32_t count)
{
	return gso_transmit(&udp_of(queue)->socket, bursts, count);
}

static bool flush(struct link_queue *queue)
{
	return gso_flush(&udp_of(queue)->socket);
}

static void read_option(const struct cmsghdr *option, struct udp_datagram *datagram,
			uint32_t *gso_size)
{
	struct flow *flow = &datagram->flow;
	const void *value = CMSG_DATA(option);
	int level = option->cmsg_level, type = option->cmsg_type;

	if (level == SOL_UDP && type == UDP_GRO) {
		*gso_size = *(const int *)value;
	} else if (level == IPPROTO_IP && type == IP_PKTINFO) {
		flow->dgid = gid_from_ipv4(((const struct in_pktinfo *)value)->ipi_addr.s_addr);
		datagram->ifindex = ((const struct in_pktinfo *)value)->ipi_ifindex;
	} else if (level == IPPROTO_IPV6 && type == IPV6_PKTINFO) {
		flow->dgid = gid_from_bytes(&((const struct in6_pktinfo *)value)->ipi6_addr);
		datagram->ifindex = ((const struct in6_pktinfo *)value)->ipi6_ifindex;
	} else if (level == IPPROTO_IP && type == IP_TOS) {
		flow->traffic_class = *(const uint8_t *)value;
	} else if (level == IPPROTO_IPV6 && type == IPV6_FLOWINFO) {
		flow->traffic_class = ntohl(*(const __be32 *)value) >> 20;
		flow->flow_label = ntohl(*(const __be32 *)value) & 0xfffff;
	} else if (type == (level == IPPROTO_IP ? IP_TTL : IPV6_HOPLIMIT)) {
		flow->hop_limit = *(const int *)value;
	}
}

static struct msghdr prepare_envelope(struct envelope *envelope, uint8_t *buffer, size_t size)
{
	envelope->iov = (struct iovec){ buffer + HEADROOM, size - HEADROOM };
	return (struct msghdr){ .msg_name = &envelope->from,
				.msg_namelen = sizeof(envelope->from),
				.msg_iov = &envelope->iov,
				.msg_iovlen = 1,
				.msg_control = envelope->options,
				.msg_controllen = sizeof(envelope->options) };
}

/* The addresses are zero. */
static struct link_header link_for(uint16_t vlan_id)
{
	struct link_header link = { 0 };
	uint8_t *at = link.bytes + 2 * ETH_ALEN;

	if (vlan_id)
		push_be(&at, 4, (uint32_t)ETH_P_8021Q << 16 | vlan_id);
	link.len = at - link.bytes;
	return link;
}

static void rebuild_frame(struct udp_datagram *datagram, const struct link_header *link,
			  struct msghdr *header, uint32_t payload_len)
{
	const union address *from = header->msg_name;
	uint8_t headers[HEADROOM], *payload = header->msg_iov->iov_base, *end;
	struct flow *flow = &datagram->flow;
	uint32_t gso_size = payload_len, len;

	*datagram = (struct udp_datagram){ .flow.src_port = ntohs(from->in.sin_port) };
	flow->sgid = from->in.sin_family == AF_INET ? gid_from_ipv4(from->in.sin_addr.s_addr)
						    : gid_from_bytes(&from->in6.sin6_addr);
	for (struct cmsghdr *option = CMSG_FIRSTHDR(header); option;
	     option = CMSG_NXTHDR(header, option))
		read_option(option, datagram, &gso_size);
	end = build_headers(build_link(headers, link, flow), flow, payload_len);
	batch_mark(end - sizeof(struct udphdr), gso_size);
	len = end - headers;
	datagram->frame = memcpy(payload - len, headers, len);
	datagram->len = len + payload_len;
}

static bool receive(struct link_queue *queue, struct link_frames *to)
{
	struct envelope envelopes[DATAGRAMS];
	struct mmsghdr messages[DATAGRAMS];
	struct udp_datagram datagram;
	int count;

	for (size_t i = 0; i < DATAGRAMS; i++)
		messages[i].msg_hdr = prepare_envelope(&envelopes[i], to->data + i * LINK_FRAME_MAX,
						       LINK_FRAME_MAX);
	count = recvmmsg(queue->fd, messages, DATAGRAMS, MSG_DONTWAIT, NULL);
	for (int i = 0; i < count; i++) {
		rebuild_frame(&datagram, &udp_of(queue)->link, &messages[i].msg_hdr,
			      messages[i].msg_len);
		link_frames_add(to, datagram.frame, datagram.len, udp_of(queue)->port,
				LINK_UNCHECKED | LINK_UNCOUNTED);
	}
	return count < (int)DATAGRAMS;
}

bool udp_read(int fd, uint8_t buffer[XROCE_MAX_FRAME], struct udp_datagram *datagram)
{
	struct envelope envelope;
	struct msghdr header = prepare_envelope(&envelope, buffer, XROCE_MAX_FRAME);
	struct link_header link = link_for(0);
	ssize_t len = recvmsg(fd, &header, MSG_DONTWAIT);

	if (len >= 0)
		rebuild_frame(datagram, &link, &header, len);
	return len >= 0;
}

static uint32_t read_meminfo(int fd, int field)
{
	uint32_t info[SK_MEMINFO_VARS] = { 0 };

	getsockopt(fd, SOL_SOCKET, SO_MEMINFO, info, &(socklen_t){ sizeof(info) });
	return info[field];
}

uint32_t udp_drops(int fd)
{
	return read_meminfo(fd, SK_MEMINFO_DROPS);
}

static uint64_t overruns(struct link_queue *queue)
{
	return udp_drops(queue->fd);
}

uint32_t udp_receive_buffer(const struct link_queue *queue)
{
	return read_meminfo(queue->fd, SK_MEMINFO_RCVBUF);
}

static void close_queue(struct link_queue *queue)
{
	gso_close(&udp_of(queue)->socket);
	free(udp_of(queue));
}

static bool set_options(int fd, int family, int ifindex, int buffer_size)
{
	const struct {
		bool ipv6;
		int level, name, value;
	} options[] = {
		{ false, SOL_SOCKET, SO_BINDTOIFINDEX, ifindex },
		{ false, SOL_SOCKET, SO_RCVBUF, buffer_size / 2 },
		{ false, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER },
		{ false, SOL_UDP, UDP_GRO, ifindex != 0 },
		/* With this, an unconnected socket starts each batch at IPv4 id 0. */
		{ false, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO },
		{ false, IPPROTO_IP, IP_PKTINFO, family == AF_INET },
		{ false, IPPROTO_IP, IP_RECVTOS, true },
		{ false, IPPROTO_IP, IP_RECVTTL, true },
		/* Groups are joined on other sockets. An IPv6 socket has this off at first. */
		{ false, IPPROTO_IP, IP_MULTICAST_ALL, true },
		/* The daemon delivers to this host's members itself. */
		{ false, IPPROTO_IP, IP_MULTICAST_LOOP, false },
		{ true, IPPROTO_IPV6, IPV6_MULTICAST_LOOP, false },
		{ true, IPPROTO_IPV6, IPV6_V6ONLY, false },
		{ true, IPPROTO_IPV6, IPV6_DONTFRAG, true },
		{ true, IPPROTO_IPV6, IPV6_AUTOFLOWLABEL, false },
		{ true, IPPROTO_IPV6, IPV6_RECVPKTINFO, true }, /* for IPv4 too */
		{ true, IPPROTO_IPV6, IPV6_RECVHOPLIMIT, true },
		{ true, IPPROTO_IPV6, IPV6_FLOWINFO, true },
		{ true, SOL_UDP, UDP_NO_CHECK6_RX, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if ((family == AF_INET6 || !options[i].ipv6) &&
		    setsockopt(fd, options[i].level, options[i].name, &options[i].value,
			       sizeof(int)))
			return false;
	return true;
}

/*
 * Take only what XDP would see. The kernel also delivers this host's own datagrams, with which any
 * user could pose as its connection manager or its QPs.
 */
static bool refuse_own_host(int fd)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_HATYPE),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARPHRD_LOOPBACK, 4, 0),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_PKTTYPE),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_HOST, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_MULTICAST, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	return !setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
}

static int open_socket(int family, int ifindex, int buffer_size)
{
	union address any = { .in6 = { .sin6_family = family,
				       .sin6_port = htons(XROCE_UDP_PORT) } };
	int fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0), err;

	if (fd < 0)
		return -errno;
	if (set_options(fd, family, ifindex, buffer_size) && refuse_own_host(fd) &&
	    !bind(fd, (struct sockaddr *)&any, sizeof(any)))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

int udp_bind(int ifindex, int buffer_size)
{
	int fd = open_socket(AF_INET6, ifindex, buffer_size);

	return fd == -EAFNOSUPPORT ? open_socket(AF_INET, ifindex, buffer_size) : fd;
}

int udp_open(struct link_queue **out, int ifindex, uint16_t vlan_id, uint8_t port, int buffer_size)
{
	static const struct link_ops ops = {
		.room = room,
		.transmit = transmit,
		.flush = flush,
		.receive = receive,
		.overruns = overruns,
		.close = close_queue,
	};
	int fd = udp_bind(ifindex, buffer_size);
	struct udp *udp;

	if (fd < 0)
		return fd;
	udp = malloc(sizeof(*udp));
	if (!udp) {
		close(fd);
		return -ENOMEM;
	}
	*udp = (struct udp){
		.queue = { .ops = &ops, .fd = fd, .ifindex = ifindex },
		.link = link_for(vlan_id),
		.socket = { .fd = fd,
			    .src_port = XROCE_UDP_PORT,
			    .address = address,
			    .queue = &udp->queue },
		.port = port,
	};
	gso_open(&udp->socket);
	*out = &udp->queue;
	return 0;
}

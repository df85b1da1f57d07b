// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What is special about UD: the GRH, Q_Keys, address handles and multicast. */
#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "conn.h"

#define MULTICAST_QPN 0xffffff

static bool is_ipv4(void)
{
	return IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)&dev.gid);
}

static void check_grh(const struct conn *c, const uint8_t *grh)
{
	const union ibv_gid *peer = &c->attr.ah_attr.grh.dgid;
	const struct ip6_hdr *ip6 = (const void *)grh;
	const struct iphdr *ip = (const void *)(grh + 20);

	if (is_ipv4()) {
		check_eq(ip->version, 4);
		check_eq(ip->tos & ~IPTOS_ECN_MASK, c->attr.ah_attr.grh.traffic_class);
		check_ok(memcmp(&ip->saddr, peer->raw + 12, 4));
		check_ok(memcmp(&ip->daddr, dev.gid.raw + 12, 4));
	} else {
		check_eq(ip6->ip6_vfc >> 4, 6);
		check_eq(ntohl(ip6->ip6_flow) >> 20 & 0xfc, c->attr.ah_attr.grh.traffic_class);
		check_ok(memcmp(&ip6->ip6_src, peer, 16));
		check_ok(memcmp(&ip6->ip6_dst, &dev.gid, 16));
	}
}

/* The server answers knowing nothing but the completion and the GRH. */
PAIR_CASE(ud_reply_from_completion)
{
	struct request r;
	struct ibv_wc wc;
	struct conn c;

	conn_create(&c, OPTIONS(.type = IBV_QPT_UD));
	c.attr.ah_attr.grh.traffic_class = 0x68;
	conn_connect(&c);
	post_recv(&c, active ? 1000 : 0, GRH_SIZE + 100);
	barrier();
	if (active) {
		post_op(&c, IBV_WR_SEND, 0, 100);
		expect_message(&c, 1000, 100);
	} else {
		wc = expect_message(&c, 0, 100);
		check(wc.wc_flags & IBV_WC_GRH);
		check_eq(wc.src_qp, c.attr.dest_qp_num);
		check_eq(wc.pkey_index, 0);
		check_grh(&c, c.buf.data);

		check_ok(ibv_destroy_ah(c.ah));
		check(c.ah = ibv_create_ah_from_wc(dev.pd, &wc, (struct ibv_grh *)c.buf.data, 1));
		request_init(&r, &c, IBV_WR_SEND, 1000, 100);
		r.wr.wr.ud.remote_qpn = wc.src_qp;
		post(&c, &r);
	}
	expect_send(&c, IBV_WC_SUCCESS);
	conn_close(&c);
}

static void send_with_qkey(struct conn *c, uint32_t qkey, uint32_t len)
{
	struct request r;

	request_init(&r, c, IBV_WR_SEND, 0, len);
	r.wr.wr.ud.remote_qkey = qkey;
	post(c, &r);
	expect_send(c, IBV_WC_SUCCESS);
}

PAIR_CASE(ud_checks_the_qkey)
{
	struct conn c;

	conn_open(&c, OPTIONS(.type = IBV_QPT_UD));
	post_recv(&c, 0, 1000);
	barrier();
	if (active) {
		send_with_qkey(&c, QKEY + 1, 200);
		/* With the top bit set, the QP's own Q_Key is sent. */
		send_with_qkey(&c, dev.xroce ? 0x80000000 : QKEY, 100);
	} else {
		expect_message(&c, 0, 100);
	}
	conn_close(&c);
}

/* Hardware reports a length error; the standard also allows silence. Nothing may be sent. */
PAIR_CASE(ud_message_above_the_mtu)
{
	struct conn c;

	conn_open(&c, OPTIONS(.type = IBV_QPT_UD));
	post_recv(&c, 0, 10000);
	barrier();
	if (active) {
		enum ibv_wc_status status;

		post_op(&c, IBV_WR_SEND, 0, mtu_bytes(IBV_MTU_4096) + 1);
		status = next_send(&c).status;
		check(status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_SUCCESS);
		conn_move(&c, IBV_QPS_RESET);
		c.recvs_done++;
		for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
			conn_move(&c, state);
		send_with_qkey(&c, QKEY, 100);
	} else {
		expect_message(&c, 0, 100);
	}
	conn_close(&c);
}

/* A handle may be destroyed once its send has completed, and its number used again. */
PAIR_CASE(ud_handles_come_and_go)
{
	struct conn c;

	conn_open(&c, OPTIONS(.type = IBV_QPT_UD));
	for (int i = 0; i < 50; i++) {
		check_ok(ibv_destroy_ah(c.ah));
		check(c.ah = ibv_create_ah(dev.pd, &c.attr.ah_attr));
		send_message(&c, i * 200, 100);
	}
	conn_close(&c);
}

static union ibv_gid multicast_group(void)
{
	union ibv_gid group;

	inet_pton(AF_INET6, is_ipv4() ? "::ffff:233.252.0.1" : "ff0e::db8:0:1", &group);
	return group;
}

static void send_to_group(struct conn *c, size_t offset)
{
	struct ibv_ah_attr attr = c->attr.ah_attr;
	struct request r;

	attr.grh.dgid = multicast_group();
	request_init(&r, c, IBV_WR_SEND, offset, 100);
	check(r.wr.wr.ud.ah = ibv_create_ah(dev.pd, &attr));
	r.wr.wr.ud.remote_qpn = MULTICAST_QPN;
	post(c, &r);
	expect_send(c, IBV_WC_SUCCESS);
	check_ok(ibv_destroy_ah(r.wr.wr.ud.ah));
}

PAIR_CASE(multicast_reaches_each_member_once)
{
	const union ibv_gid group = multicast_group();
	struct conn stays, leaves;

	conn_open(&stays, OPTIONS(.type = IBV_QPT_UD));
	conn_open(&leaves, OPTIONS(.type = IBV_QPT_UD));
	if (!active) {
		check_ok(ibv_attach_mcast(stays.qp, &group, 0));
		check_ok(ibv_attach_mcast(stays.qp, &group, 0));
		check_ok(ibv_attach_mcast(leaves.qp, &group, 0));
		for (int i = 0; i < 3; i++) {
			post_recv(&stays, i * 1000, 1000);
			post_recv(&leaves, i * 1000, 1000);
		}
	}
	barrier();
	if (active) {
		send_to_group(&stays, 0);
	} else {
		expect_message(&stays, 0, 100);
		expect_message(&leaves, 0, 100);
		check_ok(ibv_detach_mcast(leaves.qp, &group, 0));
		check_eq(ibv_detach_mcast(leaves.qp, &group, 0), EINVAL);
	}
	barrier();
	if (active) {
		send_to_group(&stays, 1000);
	} else {
		expect_message(&stays, 1000, 100);
		check_ok(ibv_detach_mcast(stays.qp, &group, 0));
	}
	conn_close(&stays);
	conn_close(&leaves);
}

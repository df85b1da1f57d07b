// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/discovery/resource.h"
#include "preload/complain.h"

#include <infiniband/verbs.h>
#include <rdma/rdma_user_cm.h>
#include <stdlib.h>
#include <string.h>
#include <xroce/observe.h>

/* A message that is shorter may take another entry, and still fit in the page that readers offer.
 */
#define MESSAGE_FILL   1024
#define SRQ_RANGES_MAX 140

/* A device's resources of one kind. */
struct resources {
	struct xroce_resource *entries;
	size_t count;
};

struct answer {
	struct query *query;
	const struct kind *kind;
	struct resources qps; /* for SRQs: sorted by SRQ, and then by QPN */
};

struct kind {
	enum xroce_resource_kind kind;
	const char *name;
	uint16_t command;
	uint16_t table, entry, number; /* attributes */
	/* iproute2 prints nothing without some attributes, so a hidden entry has those, as zeros.
	 */
	void (*put)(const struct answer *answer, const struct xroce_resource *entry);
};

static int append(struct resources *all, const struct xroce_resources *part)
{
	struct xroce_resource *entries;

	if (!part->count)
		return 0;
	entries = reallocarray(all->entries, roundup_pow2(all->count + part->count),
			       sizeof(*entries));
	if (!entries)
		return -ENOMEM;
	memcpy(entries + all->count, part->entries, part->count * sizeof(*entries));
	all->entries = entries;
	return 0;
}

/* The caller frees the entries, even after a failure. */
static int fetch(const struct query *query, enum xroce_resource_kind kind, bool only_count,
		 struct resources *all)
{
	static union {
		struct xroce_resources part;
		char room[XROCE_MAX_REPLY];
	} reply;
	struct xroce_resource_query body = { .kind = kind, .only_count = only_count };

	do {
		struct rpc_call call = { .op = XROCE_LIST_RESOURCES,
					 .body = &body,
					 .body_len = sizeof(body),
					 .reply = &reply,
					 .reply_size = sizeof(reply) };
		int err = query_call(query, &call);

		if (err == -EOPNOTSUPP)
			complain(
				"xroced is older than this library, and cannot list resources; restart it");
		if (!err && !only_count)
			err = append(all, &reply.part);
		if (err)
			return err;
		all->count += reply.part.count;
		body.from = reply.part.next;
	} while (reply.part.more);
	return 0;
}

static void put_owner(struct answers *out, const struct xroce_resource *entry, uint16_t parent)
{
	if (entry->hidden)
		return;
	put_u32(out, RDMA_NLDEV_ATTR_RES_PID, entry->pid);
	if (parent)
		put_u32(out, parent, entry->parent);
}

static void put_pd(const struct answer *answer, const struct xroce_resource *entry)
{
	struct answers *out = answer->query->out;

	put_u64(out, RDMA_NLDEV_ATTR_RES_USECNT, entry->pd.users);
	put_owner(out, entry, RDMA_NLDEV_ATTR_RES_CTXN);
}

static void put_cq(const struct answer *answer, const struct xroce_resource *entry)
{
	struct answers *out = answer->query->out;

	put_u32(out, RDMA_NLDEV_ATTR_RES_CQE, entry->cq.entries);
	put_u64(out, RDMA_NLDEV_ATTR_RES_USECNT, entry->cq.users);
	put_u8(out, RDMA_NLDEV_ATTR_DEV_DIM, 0);
	put_owner(out, entry, RDMA_NLDEV_ATTR_RES_CTXN);
}

static void put_qp(const struct answer *answer, const struct xroce_resource *entry)
{
	struct answers *out = answer->query->out;

	put_u32(out, RDMA_NLDEV_ATTR_PORT_INDEX, PORT_INDEX);
	put_u8(out, RDMA_NLDEV_ATTR_RES_TYPE, entry->type);
	put_u8(out, RDMA_NLDEV_ATTR_RES_STATE, entry->state);
	put_u32(out, RDMA_NLDEV_ATTR_RES_SQ_PSN, entry->qp.sq_psn);
	put_owner(out, entry, RDMA_NLDEV_ATTR_RES_PDN);
	if (entry->hidden || entry->type == IBV_QPT_UD)
		return;
	put_u32(out, RDMA_NLDEV_ATTR_RES_RQPN, entry->qp.peer_qpn);
	put_u32(out, RDMA_NLDEV_ATTR_RES_RQ_PSN, entry->qp.rq_psn);
	put_u8(out, RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, IBV_MIG_MIGRATED);
}

static void put_address(struct answers *out, uint16_t type, const struct sockaddr_in6 *address)
{
	struct sockaddr_storage storage = { 0 };

	memcpy(&storage, address, sizeof(*address));
	if (storage.ss_family)
		put_attribute(out, type, &storage, sizeof(storage));
}

static void put_cm_id(const struct answer *answer, const struct xroce_resource *entry)
{
	struct answers *out = answer->query->out;

	if (entry->cm_id.has_port)
		put_u32(out, RDMA_NLDEV_ATTR_PORT_INDEX, PORT_INDEX);
	if (entry->cm_id.qpn) {
		put_u32(out, RDMA_NLDEV_ATTR_RES_LQPN, entry->cm_id.qpn);
		put_u8(out, RDMA_NLDEV_ATTR_RES_TYPE, entry->type);
	}
	put_u32(out, RDMA_NLDEV_ATTR_RES_PS, entry->type == IBV_QPT_RC ? RDMA_PS_TCP : RDMA_PS_UDP);
	put_u8(out, RDMA_NLDEV_ATTR_RES_STATE, entry->state);
	put_address(out, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &entry->cm_id.source);
	put_address(out, RDMA_NLDEV_ATTR_RES_DST_ADDR, &entry->cm_id.destination);
	put_owner(out, entry, 0);
}

static void put_mr(const struct answer *answer, const struct xroce_resource *entry)
{
	struct answers *out = answer->query->out;

	if (entry->mr.has_key) {
		put_u32(out, RDMA_NLDEV_ATTR_RES_RKEY, entry->mr.key);
		put_u32(out, RDMA_NLDEV_ATTR_RES_LKEY, entry->mr.key);
	}
	put_u64(out, RDMA_NLDEV_ATTR_RES_MRLEN, entry->mr.length);
	put_owner(out, entry, RDMA_NLDEV_ATTR_RES_PDN);
}

static void put_ctx(const struct answer *answer, const struct xroce_resource *entry)
{
	put_owner(answer->query->out, entry, 0);
}

static int compare_qps(const void *left, const void *right)
{
	const struct xroce_resource *a = left, *b = right;

	if (a->qp.srq != b->qp.srq)
		return a->qp.srq < b->qp.srq ? -1 : 1;
	return (int)a->number - (int)b->number;
}

static size_t first_qp_of(const struct resources *qps, uint32_t srq)
{
	size_t low = 0, high = qps->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (qps->entries[middle].qp.srq < srq)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool uses_srq(const struct resources *qps, size_t index, uint32_t srq)
{
	return index < qps->count && qps->entries[index].qp.srq == srq;
}

static void put_qpn_range(struct answers *out, uint32_t first, uint32_t last)
{
	size_t range = nest_begin(out, RDMA_NLDEV_ATTR_RES_QP_ENTRY);

	if (first == last) {
		put_u32(out, RDMA_NLDEV_ATTR_RES_LQPN, first);
	} else {
		put_u32(out, RDMA_NLDEV_ATTR_MIN_RANGE, first);
		put_u32(out, RDMA_NLDEV_ATTR_MAX_RANGE, last);
	}
	nest_end(out, range);
}

static void put_srq(const struct answer *answer, const struct xroce_resource *entry)
{
	const struct resources *qps = &answer->qps;
	struct answers *out = answer->query->out;
	size_t table = nest_begin(out, RDMA_NLDEV_ATTR_RES_QP);
	size_t at = first_qp_of(qps, entry->number);

	for (int i = 0; i < SRQ_RANGES_MAX && uses_srq(qps, at, entry->number); i++) {
		uint32_t first = qps->entries[at].number, last = first;

		while (uses_srq(qps, ++at, entry->number) && qps->entries[at].number == last + 1)
			last++;
		put_qpn_range(out, first, last);
	}
	nest_end(out, table);
	put_u8(out, RDMA_NLDEV_ATTR_RES_TYPE, IBV_SRQT_BASIC);
	put_owner(out, entry, RDMA_NLDEV_ATTR_RES_PDN);
}

#define KIND(NAME, name, NUMBER)                                                        \
	{                                                                               \
		XROCE_RESOURCE_##NAME, #name, RDMA_NLDEV_CMD_RES_##NAME##_GET,          \
			RDMA_NLDEV_ATTR_RES_##NAME, RDMA_NLDEV_ATTR_RES_##NAME##_ENTRY, \
			RDMA_NLDEV_ATTR_RES_##NUMBER, put_##name                        \
	}

static const struct kind kinds[XROCE_RESOURCE_KINDS] = {
	KIND(PD, pd, PDN), KIND(CQ, cq, CQN),	 KIND(QP, qp, LQPN),   KIND(CM_ID, cm_id, CM_IDN),
	KIND(MR, mr, MRN), KIND(CTX, ctx, CTXN), KIND(SRQ, srq, SRQN),
};

int resource_get_summary(struct query *query)
{
	struct resources found[ARRAY_SIZE(kinds)] = { 0 };
	struct answers *out = query->out;
	size_t start, table;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		int err = fetch(query, kinds[i].kind, true, &found[i]);

		if (err)
			return err;
	}
	start = query_begin_device(query);
	table = nest_begin(out, RDMA_NLDEV_ATTR_RES_SUMMARY);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		size_t entry = nest_begin(out, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);

		put_string(out, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, kinds[i].name);
		put_u64(out, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, found[i].count);
		nest_end(out, entry);
	}
	nest_end(out, table);
	answer_end(out, start);
	return 0;
}

static void put_entry(const struct answer *answer, const struct xroce_resource *entry)
{
	put_u32(answer->query->out, answer->kind->number, entry->number);
	if (answer->kind->put)
		answer->kind->put(answer, entry);
}

static int put_one(const struct answer *answer, const struct resources *all)
{
	const uint32_t *number = query_u32(answer->query, answer->kind->number);

	if (!number)
		return -EINVAL;
	for (size_t i = 0; i < all->count; i++) {
		size_t start;

		if (all->entries[i].number != *number)
			continue;
		start = query_begin_device(answer->query);
		put_entry(answer, &all->entries[i]);
		answer_end(answer->query->out, start);
		return 0;
	}
	return -ENOENT;
}

static int put_all(const struct answer *answer, const struct resources *all)
{
	struct answers *out = answer->query->out;

	for (size_t i = 0; i < all->count;) {
		size_t start = query_begin_device(answer->query);
		size_t table = nest_begin(out, answer->kind->table);

		for (; i < all->count && out->len - start < MESSAGE_FILL; i++) {
			size_t entry = nest_begin(out, answer->kind->entry);

			put_entry(answer, &all->entries[i]);
			nest_end(out, entry);
		}
		nest_end(out, table);
		answer_end(out, start);
	}
	return 0;
}

static void drop_ids_without_port(struct resources *ids)
{
	size_t kept = 0;

	for (size_t i = 0; i < ids->count; i++)
		if (ids->entries[i].cm_id.has_port)
			ids->entries[kept++] = ids->entries[i];
	ids->count = kept;
}

static int get(struct query *query, const struct kind *kind)
{
	struct answer answer = { .query = query, .kind = kind };
	struct resources all = { 0 };
	int err = fetch(query, kind->kind, false, &all);

	if (kind->kind == XROCE_RESOURCE_CM_ID && query_u32(query, RDMA_NLDEV_ATTR_PORT_INDEX))
		drop_ids_without_port(&all);
	if (!err && kind->kind == XROCE_RESOURCE_SRQ && all.count)
		err = fetch(query, XROCE_RESOURCE_QP, false, &answer.qps);
	if (answer.qps.count)
		qsort(answer.qps.entries, answer.qps.count, sizeof(*answer.qps.entries),
		      compare_qps);
	if (!err)
		err = query->dump ? put_all(&answer, &all) : put_one(&answer, &all);
	free(answer.qps.entries);
	free(all.entries);
	return err;
}

static const struct kind *find_kind(const struct query *query)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].command == RDMA_NL_GET_OP(query->request->nlmsg_type))
			return &kinds[i];
	return NULL;
}

bool resource_is_asked_for(const struct query *query)
{
	return find_kind(query);
}

int resource_get(struct query *query)
{
	return get(query, find_kind(query));
}

int resource_get_mr_counters(struct query *query)
{
	struct kind numbers = kinds[XROCE_RESOURCE_MR];

	numbers.put = NULL;
	return get(query, &numbers);
}

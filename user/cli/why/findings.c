// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/why/findings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/fault/list.h"
#include "cli/interface.h"
#include "wire/fault_text.h"

static bool is_wanted(const struct findings *findings, const struct finding *finding)
{
	const struct xroce_diagnosis *diagnosis = &finding->diagnosis;
	bool is_everyones = finding->kind == FINDING_LINK || finding->kind == FINDING_FAULT;

	return (!diagnosis->departed || diagnosis->age < findings->max_age) &&
	       (is_everyones || !findings->pid || diagnosis->qp.proto.pid == findings->pid);
}

static int append(struct findings *findings, const struct finding *finding)
{
	if (findings->count == findings->size) {
		size_t size = max(2 * findings->size, (size_t)16);
		struct finding *all = reallocarray(findings->all, size, sizeof(*all));

		if (!all)
			return -ENOMEM;
		findings->all = all;
		findings->size = size;
	}
	findings->all[findings->count++] = *finding;
	return 0;
}

static int add(struct findings *findings, const struct finding *finding)
{
	return is_wanted(findings, finding) ? append(findings, finding) : 0;
}

static struct finding from_diagnosis(const struct xroce_diagnosis *diagnosis)
{
	uint32_t qpn = diagnosis->qp.proto.qpn;
	struct finding finding = { qpn ? FINDING_QP : FINDING_CM, "rdma_cm", *diagnosis,
				   .count = 1 };

	finding.diagnosis.text[sizeof(diagnosis->text) - 1] = '\0';
	if (qpn)
		snprintf(finding.subject, sizeof(finding.subject), "QP %u", qpn);
	return finding;
}

static int read_qp(struct findings *findings, const struct rpc *rpc, uint32_t qpn)
{
	struct xroce_diagnosis diagnosis;
	struct rpc_call call = { .op = XROCE_DIAGNOSE,
				 .arg = qpn,
				 .reply = &diagnosis,
				 .reply_size = sizeof(diagnosis) };
	int err = rpc_call(rpc->sock, &call);
	struct finding finding;

	if (err)
		return err;
	finding = from_diagnosis(&diagnosis);
	return append(findings, &finding);
}

static int read_qps(struct findings *findings, const struct rpc *rpc)
{
	static struct xroce_diagnosis list[XROCE_MAX_REPLY / sizeof(struct xroce_diagnosis)];
	struct rpc_call call = { .op = XROCE_LIST_TROUBLE,
				 .body = &findings->max_age,
				 .body_len = sizeof(findings->max_age),
				 .reply = list,
				 .reply_size = sizeof(list) };
	int err;

	do {
		err = rpc_call(rpc->sock, &call);
		for (size_t i = 0; !err && i < call.reply_len / sizeof(*list); i++) {
			struct finding finding = from_diagnosis(&list[i]);

			err = add(findings, &finding);
		}
		call.arg = call.value;
	} while (!err && call.arg);
	return err;
}

static int read_link(struct findings *findings, const struct rpc *rpc)
{
	struct xroce_link_info info;
	bool is_mended = interface_read_link(rpc, &info) == XROCE_LINK_UDP;
	struct finding finding = {
		FINDING_LINK,
		"XDP link",
		{ .health = is_mended ? XROCE_DOUBTFUL : XROCE_STUCK, .age = info.age },
		.count = 1,
		.remedy = is_mended ? "xroced has changed to the UDP link" : "use `--link udp`",
	};

	snprintf(finding.diagnosis.text, sizeof(finding.diagnosis.text), "%s", info.cause);
	return interface_is_deaf(&info) ? add(findings, &finding) : 0;
}

static int read_faults(struct findings *findings, const struct rpc *rpc)
{
	struct xroce_fault_info list[XROCE_MAX_FAULTS];
	int count = fault_list(rpc, list), err = min(count, 0);

	for (int i = 0; !err && i < count; i++) {
		struct finding finding = { FINDING_FAULT, .count = list[i].hits,
					   .diagnosis = { .departed = list[i].ended,
							  .age = list[i].age } };

		snprintf(finding.subject, sizeof(finding.subject), "Fault %u", list[i].id);
		snprintf(finding.diagnosis.text, sizeof(finding.diagnosis.text), "%s",
			 fault_format(&list[i].fault).text);
		if (!list[i].ended || list[i].hits)
			err = add(findings, &finding);
	}
	return err;
}

static int add_refusal(struct findings *findings, const struct xroce_refusal *refusal)
{
	struct finding finding = {
		FINDING_CALL, .count = refusal->count,
		.diagnosis = { .qp.proto.pid = refusal->pid, .departed = true, .age = refusal->age }
	};

	memcpy(finding.diagnosis.qp.comm, refusal->comm, sizeof(refusal->comm));
	memcpy(finding.subject, refusal->verb, sizeof(finding.subject) - 1);
	snprintf(finding.diagnosis.text, sizeof(finding.diagnosis.text), "%s%s%.*s",
		 strerror(refusal->error), *refusal->cause ? ": " : "", (int)sizeof(refusal->cause),
		 refusal->cause);
	return add(findings, &finding);
}

static int read_refusals(struct findings *findings, const struct rpc *rpc)
{
	static struct xroce_refusal list[XROCE_MAX_REPLY / sizeof(struct xroce_refusal)];
	struct rpc_call call = { .op = XROCE_LIST_REFUSALS,
				 .reply = list,
				 .reply_size = sizeof(list) };
	int err = rpc_call(rpc->sock, &call);

	for (size_t i = 0; !err && i < call.reply_len / sizeof(*list); i++)
		err = add_refusal(findings, &list[i]);
	return err;
}

int findings_read(struct findings *findings, const struct rpc *rpc, uint32_t qpn)
{
	int err = qpn ? read_qp(findings, rpc, qpn)
		      : read_link(findings, rpc) ?: read_qps(findings, rpc);

	if (err)
		return err;
	err = read_faults(findings, rpc);
	if (!err && !qpn)
		err = read_refusals(findings, rpc);
	/* A daemon of an earlier release keeps neither. */
	return err == -EOPNOTSUPP ? 0 : err;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_urgency(const void *a, const void *b)
{
	const struct finding *one = a, *other = b;
	const struct xroce_diagnosis *x = &one->diagnosis, *y = &other->diagnosis;

	return COMPARE(x->departed, y->departed) ?: COMPARE(y->health, x->health) ?:
	       COMPARE(x->age, y->age) ?: COMPARE(x->qp.proto.qpn, y->qp.proto.qpn);
}

void findings_sort(struct findings *findings)
{
	if (findings->count)
		qsort(findings->all, findings->count, sizeof(*findings->all), compare_urgency);
}

/* Each attempt to connect may have another port. */
static bool is_same_but_for_port(const char *a, const char *b)
{
	static const char digits[] = "0123456789", word[] = " port ";
	const char *port = strstr(a, word);
	size_t len = port ? port - a + strlen(word) : 0;

	return !strncmp(a, b, len) &&
	       !strcmp(a + len + strspn(a + len, digits), b + len + strspn(b + len, digits));
}

static bool repeats(const struct finding *one, const struct finding *other)
{
	const struct xroce_diagnosis *x = &one->diagnosis, *y = &other->diagnosis;

	return one->kind == other->kind && one->kind != FINDING_FAULT && !other->first &&
	       (one->kind == FINDING_QP || !strcmp(one->subject, other->subject)) &&
	       !strncmp(x->qp.comm, y->qp.comm, sizeof(x->qp.comm)) &&
	       !strncmp(x->qp.proto.peer, y->qp.proto.peer, sizeof(x->qp.proto.peer)) &&
	       is_same_but_for_port(x->text, y->text);
}

void findings_fold(struct findings *findings)
{
	size_t live = 0;

	while (live < findings->count && !findings->all[live].diagnosis.departed)
		live++;
	for (size_t i = live; i < findings->count; i++) {
		struct finding *first = &findings->all[live], *later = &findings->all[i];

		while (first < later && !repeats(later, first))
			first++;
		if (first < later) {
			later->first = first;
			first->count += later->count;
		}
	}
}

const char *finding_label(const struct finding *finding)
{
	static const char *const labels[] = { "healthy", "warning", "stuck", "failed" };

	if (finding->kind == FINDING_FAULT)
		return "injected";
	return finding->kind == FINDING_CALL
		       ? "refused"
		       : labels[finding->diagnosis.health % ARRAY_SIZE(labels)];
}

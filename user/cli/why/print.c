// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/why/print.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/duration.h"
#include "cli/json.h"
#include "cli/text.h"
#include "wire/packet.h"

static void print_repeats(const struct findings *findings, const struct finding *first)
{
	const char *lead = ", also as";

	if (first->count > 1)
		printf("; %" PRIu64 " times in all", first->count);
	if (first->count == 1 || first->kind != FINDING_QP)
		return;
	for (const struct finding *other = first; other < findings->all + findings->count;
	     other++) {
		if (other->first != first)
			continue;
		printf("%s %s", lead, other->subject);
		lead = ",";
	}
}

static void print_owner(const struct finding *finding)
{
	const struct xroce_diagnosis *diagnosis = &finding->diagnosis;
	const struct xroce_qp_info *qp = &diagnosis->qp;
	const struct xroce_qp_proto *proto = &qp->proto;

	if (proto->qpn)
		printf("%s in %s on xroce%u, ", service_name(qp->service),
		       qp_state_name(proto->state), qp->device);
	if (proto->peer[0])
		printf("to QP %u at %s, ", proto->peer_qpn, proto->peer);
	printf("process %u (%s)", proto->pid, name_format(qp->comm).text);
	if (diagnosis->departed)
		printf(", %s%s ago", proto->qpn ? "destroyed " : "",
		       duration_format(diagnosis->age).text);
}

static void print_finding(const struct findings *findings, const struct finding *finding)
{
	struct duration_text age = duration_format(finding->diagnosis.age);

	printf("%s: %s.\n  %s: ", finding->subject, finding->diagnosis.text,
	       finding_label(finding));
	if (finding->kind == FINDING_LINK) {
		printf("last seen %s ago; %s", age.text, finding->remedy);
	} else if (finding->kind == FINDING_FAULT) {
		printf("%s %s ago, with %" PRIu64 " hit%s",
		       finding->diagnosis.departed ? "ended" : "in force, began", age.text,
		       finding->count, finding->count == 1 ? "" : "s");
	} else {
		print_owner(finding);
		print_repeats(findings, finding);
	}
	putchar('\n');
}

void findings_print(const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		if (findings->all[i].first)
			continue;
		if (i)
			putchar('\n');
		print_finding(findings, &findings->all[i]);
	}
}

static json_object *finding_to_json(const struct finding *finding)
{
	static const char *const kinds[] = {
		[FINDING_LINK] = "link",   [FINDING_QP] = "qp",	    [FINDING_CM] = "rdma_cm",
		[FINDING_FAULT] = "fault", [FINDING_CALL] = "call",
	};
	const struct xroce_diagnosis *diagnosis = &finding->diagnosis;
	json_object *object = json_object_new_object();

	json_add_string(object, "kind", kinds[finding->kind]);
	json_add_string(object, "subject", finding->subject);
	json_add_string(object, "health", finding_label(finding));
	json_add_string(object, "text", diagnosis->text);
	json_add_boolean(object, "live", !diagnosis->departed);
	json_add_number(object, "age_ms", diagnosis->age / MSEC);
	json_add_number(object, "count", finding->count);
	if (finding->kind == FINDING_QP)
		json_add_qp(object, &diagnosis->qp);
	if (finding->kind != FINDING_LINK && finding->kind != FINDING_FAULT)
		json_add_owner(object, &diagnosis->qp);
	if (finding->kind == FINDING_QP)
		json_add_peer(object, &diagnosis->qp);
	return object;
}

void findings_print_json(const struct findings *findings, bool in_trouble)
{
	json_object *root = json_object_new_object(), *list = json_object_new_array();

	for (size_t i = 0; i < findings->count; i++)
		json_object_array_add(list, finding_to_json(&findings->all[i]));
	json_add_boolean(root, "trouble", in_trouble);
	json_object_object_add(root, "findings", list);
	json_print(root, false);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce why: print the daemon's diagnoses. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xroce/observe.h>

#include "base/duration.h"
#include "cli/cli.h"
#include "cli/interface.h"
#include "cli/text.h"
#include "wire/packet.h"

#define EXIT_TROUBLE 1
#define EXIT_UNKNOWN 2

static void print_diagnosis(const struct xroce_diagnosis *diagnosis)
{
	static const char *const labels[] = { "healthy", "warning", "stuck", "failed" };
	const struct xroce_qp_info *qp = &diagnosis->qp;
	const struct xroce_qp_proto *proto = &qp->proto;

	if (proto->qpn)
		printf("QP %u", proto->qpn);
	else
		fputs("rdma_cm", stdout);
	printf(": %.*s.\n  %s: ", (int)sizeof(diagnosis->text), diagnosis->text,
	       labels[diagnosis->health % ARRAY_SIZE(labels)]);
	if (proto->qpn)
		printf("%s in %s on xroce%u, ", service_name(qp->service),
		       qp_state_name(proto->state), qp->device);
	if (proto->peer[0])
		printf("to QP %u at %s, ", proto->peer_qpn, proto->peer);
	printf("process %u (%s)", proto->pid, name_format(qp->comm).text);
	if (diagnosis->departed)
		printf(", %s%s ago", proto->qpn ? "destroyed " : "",
		       duration_format(diagnosis->age).text);
	putchar('\n');
}

static int ask_about(int sock, uint32_t qpn)
{
	struct xroce_diagnosis diagnosis;
	struct rpc_call call = { .op = XROCE_DIAGNOSE,
				 .arg = qpn,
				 .reply = &diagnosis,
				 .reply_size = sizeof(diagnosis) };
	int err = rpc_call(sock, &call);

	if (err) {
		explain_refusal(err, qpn);
		return EXIT_UNKNOWN;
	}
	print_diagnosis(&diagnosis);
	return diagnosis.health == XROCE_HEALTHY ? EXIT_SUCCESS : EXIT_TROUBLE;
}

/* Returns whether it had anything to print. */
static bool print_link_trouble(const struct rpc *rpc)
{
	struct xroce_link_info info;
	enum xroce_link link = interface_read_link(rpc, &info);

	if (!interface_is_deaf(&info))
		return false;
	printf("XDP link: %s.\n  %s: last seen %s ago; %s\n", info.cause,
	       link == XROCE_LINK_UDP ? "warning" : "stuck", duration_format(info.age).text,
	       link == XROCE_LINK_UDP ? "xroced has changed to the UDP link" : "use `--link udp`");
	return true;
}

static int list_trouble(const struct rpc *rpc)
{
	static struct xroce_diagnosis list[XROCE_MAX_REPLY / sizeof(struct xroce_diagnosis)];
	struct rpc_call call = { .op = XROCE_LIST_TROUBLE,
				 .reply = list,
				 .reply_size = sizeof(list) };
	size_t printed = print_link_trouble(rpc);

	do {
		int err = rpc_call(rpc->sock, &call);

		if (err) {
			explain_refusal(err, 0);
			return EXIT_UNKNOWN;
		}
		for (size_t i = 0; i < call.reply_len / sizeof(*list); i++) {
			if (printed++)
				putchar('\n');
			print_diagnosis(&list[i]);
		}
		call.arg = call.value;
	} while (call.arg);
	if (!printed)
		puts(geteuid() ? "No QP of yours is in trouble." : "No QP is in trouble.");
	return printed ? EXIT_TROUBLE : EXIT_SUCCESS;
}

static int why_main(int argc, char **argv)
{
	uint32_t qpn = 0;
	struct rpc rpc;
	int status;

	if (argc > 2)
		return usage_error("name at most one QP");
	if (argc == 2 && !parse_qpn(argv[1], &qpn))
		return EXIT_USAGE;
	if (!cli_connect(&rpc))
		return EXIT_UNKNOWN;
	status = qpn ? ask_about(rpc.sock, qpn) : list_trouble(&rpc);
	rpc_close(&rpc);
	return status;
}

const struct subcommand why_command = {
	.name = "why",
	.arguments = "[QPN]",
	.summary = "Say why a QP is stuck or has failed",
	.help = "Without a QPN, list the QPs in trouble, including those destroyed in the last ten minutes.\n"
		"QPN is decimal, or hexadecimal after 0x. Only root sees other users' QPs.\n"
		"The exit status is 0 if all is well, 1 if there is trouble, and 2 if there is no answer.\n",
	.main = why_main,
};

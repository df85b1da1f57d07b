// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce fault: inject faults into a running daemon, and list and clear them. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/duration.h"
#include "base/fault_options.h"
#include "cli/cli.h"
#include "cli/fault/list.h"
#include "cli/fault/parse.h"
#include "cli/text.h"
#include "wire/fault_text.h"

static int list(const struct rpc *rpc)
{
	struct xroce_fault_info faults[XROCE_MAX_FAULTS];
	int count = fault_list(rpc, faults), shown = 0;

	for (const struct xroce_fault_info *info = faults; info < faults + max(count, 0); info++) {
		if (info->ended)
			continue;
		if (!shown++)
			printf("%-4s %-8s %-10s %s\n", "ID", "AGE", "HITS", "FAULT");
		printf("%-4u %-8s %-10" PRIu64 " %s\n", info->id, duration_format(info->age).text,
		       (uint64_t)info->hits, fault_format(&info->fault).text);
	}
	if (count >= 0 && !shown)
		puts("No fault is in force.");
	return min(count, 0);
}

static int inject(const struct rpc *rpc, const struct xroce_fault *fault)
{
	struct rpc_call call = { .op = XROCE_INJECT_FAULT,
				 .body = fault,
				 .body_len = sizeof(*fault) };
	int err = rpc_call(rpc->sock, &call);

	if (!err)
		printf("Fault %u: %s\n", call.value, fault_format(fault).text);
	return err;
}

static void explain(const struct fault_request *request, int err)
{
	const struct xroce_fault *fault = &request->fault;

	if (err == -EPERM)
		log_line("only root and the user who started xroced may change its faults");
	else if (err == -EOPNOTSUPP)
		log_line(
			"this xroced is of an earlier release, which has only `xroced --loss`; restart it");
	else if (err == -ENOENT && request->action == REQUEST_CLEAR)
		log_line("fault %u is not in force; `xroce fault` lists those that are",
			 request->id);
	else if (err == -ENOENT)
		log_line("there is no QP %u; `xroce stats` lists the QPs", fault->qpn);
	else if (err == -ESRCH)
		log_line("no such QP is out of RESET and ERR, so there is none to fail");
	else if (err == -ENODEV)
		log_line("there is no device xroce%u", fault->device - 1);
	else if (err == -ENOSYS)
		log_line(
			"%s is not a call that can be failed; xroce(1) lists them, and --fail-qp fails posted requests",
			fault->verb);
	else if (err == -ENOSPC)
		log_line("%d faults are in force already; `xroce fault --clear` removes them",
			 XROCE_MAX_FAULTS);
	else
		explain_refusal(err, 0);
}

static int fault_main(int argc, char **argv)
{
	struct fault_request request;
	struct rpc rpc;
	int err;

	if (fault_parse(argc, argv, &request))
		return EXIT_USAGE;
	if (!cli_connect(&rpc))
		return EXIT_FAILURE;
	if (request.action == REQUEST_CLEAR)
		err = rpc_call(rpc.sock,
			       &(struct rpc_call){ .op = XROCE_CLEAR_FAULT, .arg = request.id });
	else
		err = request.action == REQUEST_INJECT ? inject(&rpc, &request.fault) : list(&rpc);
	if (err)
		explain(&request, err);
	rpc_close(&rpc);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct subcommand fault_command = {
	.name = "fault",
	.arguments = "[FAULT [LIMIT...] | --clear [ID]]",
	.summary = "Inject a fault into the running daemon, or list or clear its faults",
	.help = "Network faults, which can be combined:\n" FAULT_OPTIONS_HELP "\n"
		"Other faults:\n"
		"  --partition            let nothing pass to or from other hosts\n"
		"  --port-down            take the port down; it comes up when the fault ends\n"
		"  --fail-qp STATUS       fail QPs now; each one's next completion has STATUS, as in\n"
		"                         RETRY_EXC_ERR\n"
		"  --fatal                raise IBV_EVENT_DEVICE_FATAL, and fail every QP\n"
		"  --fail-call VERB       fail calls of a verb, such as ibv_reg_mr or rdma_connect\n"
		"  --errno NAME           with this errno (default: ENOMEM)\n"
		"  --nth N                only the Nth call from now\n\n"
		"Limits:\n"
		"  --peer ADDRESS         only traffic with this address\n"
		"  --qp QPN               only this QP of this host\n"
		"  --device NAME          only this device\n"
		"  --for TIME             end the fault after this long, as in 500ms or 10s\n\n"
		"Only root and the user who started xroced may change its faults.\n",
	.main = fault_main,
};

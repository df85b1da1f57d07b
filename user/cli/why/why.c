// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce why: print the daemon's diagnoses. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/text.h"
#include "cli/why/print.h"

#define EXIT_TROUBLE 1
#define EXIT_UNKNOWN 2

struct question {
	uint32_t qpn;
	bool json;
	struct findings findings;
};

static int parse(int argc, char **argv, struct question *question)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "pid", required_argument, NULL, 'p' },
		{ "since", required_argument, NULL, 's' },
		{ 0 },
	};
	uint64_t pid = 0;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		question->json |= option == 'j';
		if (option == '?')
			return usage_error(NULL);
		if (option == 'p' && !parse_number(optarg, 1, INT32_MAX, &pid))
			return usage_error("--pid needs a process id, not '%s'", optarg);
		if (option == 's' &&
		    !quantity_parse(optarg, units_of_time, &question->findings.max_age))
			return usage_error(
				"--since needs a time with its unit, such as 30s or 2h, not '%s'",
				optarg);
	}
	question->findings.pid = pid;
	if (argc - optind + !!pid > 1)
		return usage_error("name at most one QP or process");
	return optind < argc && !parse_qpn(argv[optind], &question->qpn) ? EXIT_USAGE : 0;
}

static bool is_in_trouble(const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->all[i].diagnosis.health != XROCE_HEALTHY)
			return true;
	return false;
}

static void print_text(struct question *question, bool in_trouble)
{
	struct findings *findings = &question->findings;
	const char *whose = geteuid() ? " of yours" : "";

	if (!question->qpn && !in_trouble)
		printf("No QP%s is in trouble.\n%s", findings->pid ? " of that process" : whose,
		       findings->count ? "\n" : "");
	findings_fold(findings);
	findings_print(findings);
}

static int answer(struct question *question)
{
	struct findings *findings = &question->findings;
	bool in_trouble = is_in_trouble(findings);

	if (!question->qpn)
		findings_sort(findings);
	if (question->json)
		findings_print_json(findings, in_trouble);
	else
		print_text(question, in_trouble);
	return in_trouble ? EXIT_TROUBLE : EXIT_SUCCESS;
}

static int why_main(int argc, char **argv)
{
	struct question question = { .findings.max_age = XROCE_RECENT };
	struct rpc rpc;
	int err, status;

	if (parse(argc, argv, &question))
		return EXIT_USAGE;
	if (!cli_connect(&rpc))
		return EXIT_UNKNOWN;
	err = findings_read(&question.findings, &rpc, question.qpn);
	rpc_close(&rpc);
	if (err)
		explain_refusal(err, question.qpn);
	status = err ? EXIT_UNKNOWN : answer(&question);
	free(question.findings.all);
	return status;
}

const struct subcommand why_command = {
	.name = "why",
	.arguments = "[--json] [--since TIME] [QPN | --pid PID]",
	.summary = "Say why a QP is stuck or has failed, or a call was refused",
	.help = "  --json        print JSON\n"
		"  --pid PID     only this process's QPs and calls\n"
		"  --since TIME  of what is over, only this much of the past (default: 10min)\n\n"
		"Without a QPN, list the QPs in trouble, injected faults and refused calls, the live ones first.\n"
		"QPN is decimal, or hexadecimal after 0x. Only root sees other users' QPs and calls.\n"
		"The exit status is 1 if a QP, a connection or the link is in trouble, 2 if there is no answer,\n"
		"and otherwise 0.\n",
	.main = why_main,
};

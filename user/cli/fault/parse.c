// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/fault/parse.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>

#include "base/fault_options.h"
#include "base/timer.h"
#include "cli/cli.h"
#include "cli/text.h"
#include "wire/packet.h"

/* These follow the shared ones, so that each option has a bit in one mask. */
enum {
	OPTION_PARTITION = FAULT_OPTION_END,
	OPTION_PORT_DOWN,
	OPTION_FAIL_CALL,
	OPTION_FAIL_QP,
	OPTION_FATAL,
	OPTION_ERRNO,
	OPTION_NTH,
	OPTION_PEER,
	OPTION_QP,
	OPTION_DEVICE,
	OPTION_FOR,
	OPTION_CLEAR,
};

static const struct option options[] = {
	FAULT_OPTIONS,
	{ "partition", no_argument, NULL, OPTION_PARTITION },
	{ "port-down", no_argument, NULL, OPTION_PORT_DOWN },
	{ "fail-call", required_argument, NULL, OPTION_FAIL_CALL },
	{ "fail-qp", required_argument, NULL, OPTION_FAIL_QP },
	{ "fatal", no_argument, NULL, OPTION_FATAL },
	{ "errno", required_argument, NULL, OPTION_ERRNO },
	{ "nth", required_argument, NULL, OPTION_NTH },
	{ "peer", required_argument, NULL, OPTION_PEER },
	{ "qp", required_argument, NULL, OPTION_QP },
	{ "device", required_argument, NULL, OPTION_DEVICE },
	{ "for", required_argument, NULL, OPTION_FOR },
	{ "clear", no_argument, NULL, OPTION_CLEAR },
	{ 0 },
};

#define BIT(option) (1U << ((option)-FAULT_OPTION_FIRST))
#define IMPAIRMENTS (BIT(FAULT_OPTION_SEED) - 1)
#define SCOPES	    (BIT(OPTION_PEER) | BIT(OPTION_QP) | BIT(OPTION_DEVICE))

/* The options that ask for each kind, and those that may go with them. */
static const struct {
	uint32_t asks, allows;
} kinds[XROCE_FAULT_KINDS] = {
	[XROCE_FAULT_NETWORK] = { IMPAIRMENTS, SCOPES | BIT(OPTION_FOR) | BIT(FAULT_OPTION_SEED) },
	[XROCE_FAULT_PARTITION] = { BIT(OPTION_PARTITION), SCOPES | BIT(OPTION_FOR) },
	[XROCE_FAULT_PORT_DOWN] = { BIT(OPTION_PORT_DOWN), BIT(OPTION_DEVICE) | BIT(OPTION_FOR) },
	[XROCE_FAULT_CALL] = { BIT(OPTION_FAIL_CALL),
			       BIT(OPTION_ERRNO) | BIT(OPTION_NTH) | BIT(OPTION_FOR) },
	[XROCE_FAULT_QP] = { BIT(OPTION_FAIL_QP), SCOPES },
	[XROCE_FAULT_FATAL] = { BIT(OPTION_FATAL), BIT(OPTION_DEVICE) },
};

static const char *first_name(uint32_t mask)
{
	return options[__builtin_ctz(mask)].name;
}

/* By its number, or by the name that name_of gives it. */
static bool parse_code(const char *text, const char *(*name_of)(uint32_t), __u32 *code)
{
	uint64_t number = 0;

	parse_number(text, 1, UINT8_MAX, &number);
	for (*code = 1; *code <= UINT8_MAX; ++*code)
		if (name_of(*code) && (*code == number || !strcasecmp(text, name_of(*code))))
			return true;
	return false;
}

/* The library takes EINPROGRESS to mean "ask again", and EPIPE for the daemon's death. */
static const char *errno_name(uint32_t error)
{
	return error == EINPROGRESS || error == EPIPE ? NULL : strerrorname_np(error);
}

static const char *without(const char *prefix, const char *text)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

static bool parse_address(const char *text, union xroce_gid *gid)
{
	const struct addrinfo hints = { .ai_family = AF_INET6, .ai_flags = AI_V4MAPPED };
	const union xroce_gid any_ipv4 = gid_from_ipv4(0);
	struct addrinfo *found;

	if (getaddrinfo(text, NULL, &hints, &found))
		return false;
	*gid = gid_from_bytes(&((struct sockaddr_in6 *)found->ai_addr)->sin6_addr);
	freeaddrinfo(found);
	return !gid_is_zero(gid) && !gid_equal(gid, &any_ipv4);
}

/* Returns NULL, or what the option takes. */
static const char *parse_value(struct xroce_fault *fault, int option, const char *text)
{
	uint64_t value = 0;
	bool ok;

	switch (option) {
	case OPTION_FAIL_CALL:
		snprintf(fault->verb, sizeof(fault->verb), "%s", text);
		return NULL;
	case OPTION_FAIL_QP:
		ok = parse_code(without("IBV_WC_", text), wc_status_name, &fault->status);
		return ok ? NULL : "a status of error, such as RETRY_EXC_ERR";
	case OPTION_ERRNO:
		ok = parse_code(text, errno_name, &fault->status);
		return ok ? NULL : "an errno such as ENOMEM, other than EINPROGRESS and EPIPE";
	case OPTION_NTH:
		ok = parse_number(text, 1, UINT64_MAX, &value);
		fault->nth = value;
		return ok ? NULL : "a number from 1";
	case OPTION_PEER:
		return parse_address(text, &fault->peer) ? NULL : "a host's name or IP address";
	case OPTION_QP:
		ok = parse_number(text, 1, XROCE_MASK_24, &value);
		fault->qpn = value;
		return ok ? NULL : "a QP number, such as 17 or 0x11";
	case OPTION_DEVICE:
		ok = parse_number(without("xroce", text), 0, XROCE_MAX_DEVICES - 1, &value);
		fault->device = value + 1;
		return ok ? NULL : "a device, such as xroce0";
	case OPTION_FOR:
		ok = quantity_parse(text, units_of_time, &value) && value;
		fault->duration = value;
		return ok ? NULL : "a time with its unit, such as 500ms or 10s";
	default:
		return NULL;
	}
}

static int take_option(struct xroce_fault *fault, int option)
{
	const char *problem;

	if (option < FAULT_OPTION_FIRST)
		return usage_error(NULL);
	if (option < FAULT_OPTION_END) {
		problem = fault_option_parse(fault, option, optarg);
		return problem ? usage_error("%s", problem) : 0;
	}
	problem = parse_value(fault, option, optarg);
	return problem ? usage_error("--%s needs %s, not '%s'", first_name(BIT(option)), problem,
				     optarg)
		       : 0;
}

static int choose_kind(struct xroce_fault *fault, uint32_t given)
{
	uint32_t extra;

	while (fault->kind < XROCE_FAULT_KINDS && !(given & kinds[fault->kind].asks))
		fault->kind++;
	if (fault->kind == XROCE_FAULT_KINDS)
		return usage_error("--%s needs a fault to apply to, such as --loss 1",
				   first_name(given));
	extra = given & ~(kinds[fault->kind].asks | kinds[fault->kind].allows);
	if (extra)
		return usage_error("--%s does not go with --%s", first_name(extra),
				   first_name(given & kinds[fault->kind].asks));
	if (fault->kind == XROCE_FAULT_NETWORK && !fault_impairs(fault))
		return usage_error("that would do nothing; --clear removes a fault");
	if (fault->kind == XROCE_FAULT_CALL && !fault->status)
		fault->status = ENOMEM;
	return 0;
}

static int parse_clear(char **rest, uint32_t others, struct fault_request *request)
{
	uint64_t id = 0;

	if (others)
		return usage_error("--%s does not go with --clear", first_name(others));
	if (*rest && (rest[1] || !parse_number(*rest, 1, UINT32_MAX, &id)))
		return usage_error("--clear takes the number of one fault, or nothing for all");
	request->action = REQUEST_CLEAR;
	request->id = id;
	return 0;
}

int fault_parse(int argc, char **argv, struct fault_request *request)
{
	uint32_t given = 0;
	int option;

	*request = (struct fault_request){ .fault.seed = clock_now() };
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (take_option(&request->fault, option))
			return EXIT_USAGE;
		given |= BIT(option);
	}
	if (given & BIT(OPTION_CLEAR))
		return parse_clear(argv + optind, given & ~BIT(OPTION_CLEAR), request);
	if (optind < argc)
		return usage_error("%s is not an option", argv[optind]);
	request->action = given ? REQUEST_INJECT : REQUEST_LIST;
	return given ? choose_kind(&request->fault, given) : 0;
}

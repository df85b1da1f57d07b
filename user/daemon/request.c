// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/request.h"

#include <errno.h>

#include "base/log.h"
#include "daemon/calls.h"
#include "daemon/inject.h"
#include "daemon/path_probe.h"
#include "daemon/verb_names.h"
#include "observe/capture.h"
#include "observe/report.h"
#include "observe/resources.h"
#include "observe/totals.h"
#include "observe/tracer.h"
#include "observe/why.h"
#include "ucma/channel.h"
#include "ucma/list.h"
#include "uverbs/command.h"

static int list_resources(const struct client *client, uint32_t device, struct command *cmd)
{
	struct listing listing;
	int err = listing_begin(&listing, client, device, cmd);

	if (err)
		return err;
	if (listing.kind == XROCE_RESOURCE_CM_ID)
		ucma_list_ids(&listing);
	else
		resources_list(&listing);
	listing_end(&listing, cmd);
	return 0;
}

static int dispatch(struct client *client, const struct xroce_request *request, struct command *cmd)
{
	struct observer *observer = client->host->observer;

	switch (request->op) {
	case XROCE_LIST_DEVICES:
		return report_devices(observer, cmd);
	case XROCE_LIST_QPS:
		return report_qps(observer, client, request->arg, cmd);
	case XROCE_OPEN_DEVICE:
		return context_open(client, request->arg, cmd);
	case XROCE_OPEN_CM:
		return ucma_open(client, cmd);
	case XROCE_CLOSE:
		return client_close_file(client, request->arg);
	case XROCE_UVERBS:
		return uverbs_command(client, request->arg, cmd);
	case XROCE_UCMA:
		return ucma_command(client, request->arg, cmd);
	case XROCE_READ_TOTALS:
		return totals_report(observer, request->arg, cmd);
	case XROCE_DIAGNOSE:
		return why_qp(observer, client, request->arg, cmd);
	case XROCE_LIST_TROUBLE:
		return why_list(observer, client, request->arg, cmd);
	case XROCE_OPEN_TRACE:
	case XROCE_OPEN_FULL_TRACE:
		return tracer_open(observer, client, request->arg,
				   request->op == XROCE_OPEN_FULL_TRACE, cmd);
	case XROCE_OPEN_CAPTURE:
		return capture_open(observer, client, cmd);
	case XROCE_READ_LINK:
		return report_link(observer, request->arg, cmd);
	case XROCE_PROBE_PATH:
		return path_probe_send(client->host, request->arg, cmd);
	case XROCE_INJECT_FAULT:
		return inject_fault(client, cmd);
	case XROCE_CLEAR_FAULT:
		return inject_clear(client, request->arg);
	case XROCE_LIST_FAULTS:
		return inject_list(client->host, cmd);
	case XROCE_LIST_REFUSALS:
		return refusals_list(&observer->refusals, client, cmd);
	case XROCE_LIST_RESOURCES:
		return list_resources(client, request->arg, cmd);
	case XROCE_READ_HW_COUNTERS:
		return totals_report_hw_counters(observer, request->arg, cmd);
	default:
		return -EOPNOTSUPP;
	}
}

/* The client would take these errors for limits of its own. */
static void explain_limit(const struct client *client, int err)
{
	if (err == -EMFILE)
		log_limited("no descriptor is left for process %d; raise xroced's `ulimit -n`",
			    client->pid);
	else if (err == -EFBIG)
		log_limited("cannot share memory with process %d; raise xroced's `ulimit -f`",
			    client->pid);
}

static int serve_verb(struct client *client, const char *verb, const struct xroce_request *request,
		      struct command *cmd)
{
	int err;

	client->cause[0] = '\0';
	err = calls_begin(client, verb, cmd) ?: dispatch(client, request, cmd);
	if (err == -EINPROGRESS)
		calls_take_back(client->host, verb);
	else if (err && err != COMMAND_WAITS && err != COMMAND_CONTINUES)
		refusals_add(&client->host->observer->refusals, client, verb, -err);
	return err;
}

int request_serve(struct client *client, const struct xroce_request *request, struct command *cmd)
{
	const char *verb = verb_name(request->op, cmd);
	int err = verb ? serve_verb(client, verb, request, cmd) : dispatch(client, request, cmd);

	explain_limit(client, err);
	return err;
}

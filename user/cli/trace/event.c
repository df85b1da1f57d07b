// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/trace/event.h"

#include <infiniband/verbs.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <xroce/trace.h>

#include "cm/cm.h"
#include "wire/packet.h"

static const char *syndrome_name(uint8_t syndrome)
{
	static const char *const naks[] = {
		[XROCE_NAK_SEQUENCE] = "NAK (sequence error)",
		[XROCE_NAK_INVALID_REQUEST] = "NAK (invalid request)",
		[XROCE_NAK_REMOTE_ACCESS] = "NAK (remote access error)",
		[XROCE_NAK_REMOTE_OPERATION] = "NAK (remote operation error)",
	};
	uint8_t kind = syndrome & XROCE_AETH_KIND_MASK, code = syndrome & XROCE_AETH_CODE_MASK;

	if (kind == XROCE_AETH_ACK)
		return "ACK";
	if (kind == XROCE_AETH_RNR_NAK)
		return "RNR NAK";
	return kind == XROCE_AETH_NAK && code < ARRAY_SIZE(naks) ? naks[code] : "NAK (unknown)";
}

static void print_packet(uint8_t opcode, uint32_t psn, uint64_t detail)
{
	uint32_t len = detail;

	printf("%s, PSN %u",
	       opcode == XROCE_ACKNOWLEDGE ? syndrome_name(detail >> XROCE_TRACE_SYNDROME_SHIFT)
					   : opcode_format(opcode).text,
	       psn & XROCE_MASK_24);
	if (len)
		printf(", %u bytes", len);
	if (psn & XROCE_TRACE_ACK_REQ)
		fputs(", wants an ACK", stdout);
}

static void print_completion(const char *queue, uint8_t status, uint32_t len, uint64_t wr_id)
{
	printf("%s, wr_id 0x%" PRIx64 ": %s", queue, wr_id,
	       wc_status_name(status) ?: "an unknown error");
	if (status == IBV_WC_SUCCESS)
		printf(", %u bytes", len);
}

static void print_fault(uint8_t effect, uint32_t psn, uint32_t id)
{
	static const char *const effects[] = {
		[XROCE_EFFECT_DROP] = "dropped",      [XROCE_EFFECT_DELAY] = "delayed",
		[XROCE_EFFECT_REORDER] = "reordered", [XROCE_EFFECT_DUPLICATE] = "duplicated",
		[XROCE_EFFECT_CORRUPT] = "corrupted",
	};

	if (effect < ARRAY_SIZE(effects))
		printf("PSN %u %s by injected fault %u", psn, effects[effect], id);
	else
		printf("failed by injected fault %u", id);
}

static void print_details(enum xroce_trace_type type, uint8_t code, uint32_t a, uint64_t b,
			  const char *text)
{
	switch (type) {
	case XROCE_TRACE_STATE:
		printf("%s -> %s%s%s", qp_state_name(a), qp_state_name(code), *text ? ": " : "",
		       text);
		break;
	case XROCE_TRACE_POST_SEND:
		printf("%s, wr_id 0x%" PRIx64 ", %u bytes", wr_opcode_name(code), b, a);
		break;
	case XROCE_TRACE_TAKE_RECV:
		printf("receive, wr_id 0x%" PRIx64, b);
		break;
	case XROCE_TRACE_TX:
	case XROCE_TRACE_RX:
		print_packet(code, a, b);
		break;
	case XROCE_TRACE_COMPLETE_SEND:
	case XROCE_TRACE_COMPLETE_RECV:
		print_completion(type == XROCE_TRACE_COMPLETE_SEND ? "send" : "receive", code, a,
				 b);
		break;
	case XROCE_TRACE_NOTIFY:
		printf("CQ %u", a);
		break;
	case XROCE_TRACE_BIND:
		printf("key 0x%08x, %" PRIu64 " bytes%s%s", a, b,
		       code ? ": refused, as a key " : "", code ? key_fault_text(code) : "");
		break;
	case XROCE_TRACE_INVALIDATE:
		printf("key 0x%08x%s%s", a, code ? " " : "", code ? key_fault_text(code) : "");
		break;
	case XROCE_TRACE_TIMEOUT:
		printf("no ACK for PSN %u, %u %s left", a, code, code == 1 ? "retry" : "retries");
		break;
	case XROCE_TRACE_CM:
		fputs(text, stdout);
		if (a)
			printf(": %s (%u)",
			       code == XROCE_TRACE_SIDR_STATUS ? cm_sidr_status_text(a)
							       : cm_reject_text(a),
			       a);
		break;
	case XROCE_TRACE_FAULT:
		print_fault(code, a, b);
		break;
	}
}

static void print_prefix(uint64_t time, uint32_t qpn, const char *label)
{
	time_t seconds = time / SEC;
	struct tm day;

	localtime_r(&seconds, &day);
	printf("%02d:%02d:%02d.%06u  QP %-4u %-11s", day.tm_hour, day.tm_min, day.tm_sec,
	       (unsigned int)(time % SEC / USEC), qpn, label);
}

void event_print(const struct xroce_record *record, const char *text, uint64_t epoch)
{
	static const char *const labels[] = {
		[XROCE_TRACE_STATE] = "state",
		[XROCE_TRACE_POST_SEND] = "post",
		[XROCE_TRACE_TAKE_RECV] = "take",
		[XROCE_TRACE_TX] = "tx",
		[XROCE_TRACE_RX] = "rx",
		[XROCE_TRACE_COMPLETE_SEND] = "complete",
		[XROCE_TRACE_COMPLETE_RECV] = "complete",
		[XROCE_TRACE_NOTIFY] = "notify",
		[XROCE_TRACE_BIND] = "bind",
		[XROCE_TRACE_INVALIDATE] = "invalidate",
		[XROCE_TRACE_TIMEOUT] = "timeout",
		[XROCE_TRACE_CM] = "cm",
		[XROCE_TRACE_FAULT] = "fault",
	};
	uint64_t time = epoch + record->time;
	uint32_t qpn = record->event.qpn;
	uint8_t type = record->event.type;

	if (record->kind == XROCE_RECORD_HISTORY) {
		print_prefix(time, qpn, "...");
		printf("%" PRIu64 " earlier events were not kept", (uint64_t)record->event.b);
	} else if (record->kind == XROCE_RECORD_DESTROYED) {
		print_prefix(time, qpn, "state");
		fputs("destroyed", stdout);
	} else {
		print_prefix(time, qpn, type < ARRAY_SIZE(labels) ? labels[type] : "unknown");
		print_details(type, record->event.code, record->event.a, record->event.b, text);
	}
	putchar('\n');
}

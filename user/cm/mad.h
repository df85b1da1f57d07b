/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Communication management MADs (IBTA volume 1, chapter 12) and the IP CM header (annex A11). */
#ifndef XROCE_CM_MAD_H
#define XROCE_CM_MAD_H

#include <xroce/wire.h>

#include "wire/gid.h"

/* The MAD's attribute ID. */
enum cm_kind {
	CM_REQ = 0x10,
	CM_MRA,
	CM_REJ,
	CM_REP,
	CM_RTU,
	CM_DREQ,
	CM_DREP,
	CM_SIDR_REQ,
	CM_SIDR_REP,
};

/* What an MRA or a REJ answers. */
enum cm_subject {
	CM_ABOUT_REQ,
	CM_ABOUT_REP,
	CM_ABOUT_OTHER,
};

/* The reasons that we give; cm_reject_text() knows the rest. */
enum cm_reject_reason {
	CM_REJ_TIMEOUT = 4,
	CM_REJ_INVALID_COMM_ID = 6,
	CM_REJ_INVALID_SERVICE_ID = 8,
	CM_REJ_INVALID_TRANSPORT = 9,
	CM_REJ_STALE_CONNECTION = 10,
	CM_REJ_INVALID_GID = 12,
	CM_REJ_INVALID_MTU = 26,
	CM_REJ_CONSUMER = 28,
	CM_REJ_VENDOR_OPTION = 35,
};

enum cm_sidr_status {
	CM_SIDR_VALID,
	CM_SIDR_UNSUPPORTED,
	CM_SIDR_REJECTED,
};

#define CM_TRANSPORT_RC	  0
#define CM_PERMISSIVE_LID 0xffff
#define CM_MAX_PRIVATE	  224

/* Any message, in host order. "Local" is the sender. Fields that a kind lacks are zero. */
struct cm_msg {
	enum cm_kind kind;
	uint64_t tid;
	uint32_t local_id, remote_id; /* a SIDR_REP's request ID is remote_id */
	uint64_t service_id, guid;
	uint32_t qpn, qkey; /* a DREQ names the receiver's QP */
	uint32_t psn;	    /* the first that the sender of this message expects to receive */
	uint32_t vendor_id, vendor_options; /* enhanced connection establishment */
	uint8_t responder_resources, initiator_depth;
	uint8_t flow_control, retry_count, rnr_retry_count, srq;

	/* REQ */
	uint8_t transport, remote_timeout, local_timeout, max_retries, mtu;
	uint16_t pkey, local_lid, remote_lid;
	union xroce_gid local_gid, remote_gid;
	uint32_t flow_label;
	uint8_t traffic_class, hop_limit, ack_timeout;

	uint8_t ack_delay;	 /* REP */
	uint8_t subject;	 /* MRA and REJ */
	uint8_t service_timeout; /* MRA */
	uint16_t reason;	 /* of a REJ, or the status of a SIDR_REP */
	uint8_t info_len;	 /* REJ: with CM_REJ_TIMEOUT, the information is guid */

	uint8_t private_data[CM_MAX_PRIVATE];
};

void cm_encode(uint8_t mad[XROCE_MAD_LEN], const struct cm_msg *msg);
/* False unless the MAD is one of the kinds above. */
bool cm_decode(struct cm_msg *msg, const uint8_t mad[XROCE_MAD_LEN]);

/* How much private data a kind carries, the IP CM header included. */
size_t cm_private_size(enum cm_kind kind);

/* The private data of a REQ or a SIDR_REQ starts with this. */
#define CM_IP_HEADER_LEN 36

struct cm_ip_header {
	union xroce_gid src, dst; /* of one family */
	uint16_t src_port;
};

void cm_ip_header_encode(uint8_t *out, const struct cm_ip_header *header);
bool cm_ip_header_decode(struct cm_ip_header *header, const uint8_t *in);

const char *cm_reject_text(uint32_t reason);
const char *cm_sidr_status_text(uint32_t status);

#endif

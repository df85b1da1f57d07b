// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cm/mad.h"

const char *cm_reject_text(uint32_t reason)
{
	static const char *const texts[] = {
		[1] = "no QP is available",
		[2] = "no EE context is available",
		[3] = "no resources are available",
		[4] = "the peer gave up waiting",
		[5] = "the request is not supported",
		[6] = "the peer does not know this connection",
		[7] = "invalid communication instance",
		[8] = "nothing listens on that port",
		[9] = "the listener uses another transport",
		[10] = "stale connection: the QP is still part of an earlier one",
		[11] = "the RDC does not exist",
		[12] = "the path's GID is not acceptable",
		[13] = "the path's LID is not acceptable",
		[14] = "the path's service level is not acceptable",
		[15] = "the path's traffic class is not acceptable",
		[16] = "the path's hop limit is not acceptable",
		[17] = "the path's packet rate is not acceptable",
		[18] = "the alternate path's GID is not acceptable",
		[19] = "the alternate path's LID is not acceptable",
		[20] = "the alternate path's service level is not acceptable",
		[21] = "the alternate path's traffic class is not acceptable",
		[22] = "the alternate path's hop limit is not acceptable",
		[23] = "the alternate path's packet rate is not acceptable",
		[24] = "redirected to another port and CM",
		[25] = "redirected to another port",
		[26] = "the path MTU is not acceptable",
		[27] = "too few responder resources",
		[28] = "the application refused",
		[29] = "the RNR retry count is not acceptable",
		[30] = "duplicate communication ID",
		[31] = "the CM class version is not supported",
		[32] = "the path's flow label is not acceptable",
		[33] = "the alternate path's flow label is not acceptable",
		[35] = "a vendor option is not supported",
	};

	return reason < ARRAY_SIZE(texts) && texts[reason] ? texts[reason] : "unknown reason";
}

const char *cm_sidr_status_text(uint32_t status)
{
	switch (status) {
	case CM_SIDR_UNSUPPORTED:
		return cm_reject_text(CM_REJ_INVALID_SERVICE_ID);
	case CM_SIDR_REJECTED:
		return cm_reject_text(CM_REJ_CONSUMER);
	default:
		return "the service is not available";
	}
}

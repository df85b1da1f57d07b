// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/json.h"

#include <stdio.h>

#include "cli/text.h"
#include "wire/packet.h"

void json_add_number(json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key, json_object_new_uint64(number));
}

void json_add_string(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_object_new_string(text));
}

void json_add_boolean(json_object *object, const char *key, bool value)
{
	json_object_object_add(object, key, json_object_new_boolean(value));
}

void json_add_qp(json_object *object, const struct xroce_qp_info *qp)
{
	char device[16];

	snprintf(device, sizeof(device), "xroce%u", qp->device);
	json_add_number(object, "qpn", qp->proto.qpn);
	json_add_string(object, "device", device);
	json_add_string(object, "type", service_name(qp->service));
	json_add_string(object, "state", qp_state_name(qp->proto.state));
}

void json_add_owner(json_object *object, const struct xroce_qp_info *qp)
{
	json_add_number(object, "pid", qp->proto.pid);
	json_add_string(object, "process", name_format(qp->comm).text);
}

void json_add_peer(json_object *object, const struct xroce_qp_info *qp)
{
	json_add_string(object, "peer", qp->proto.peer);
	json_add_number(object, "peer_qpn", qp->proto.peer_qpn);
}

void json_print(json_object *root, bool one_line)
{
	int layout = one_line ? JSON_C_TO_STRING_PLAIN
			      : JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;

	puts(json_object_to_json_string_ext(root, layout | JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(root);
}

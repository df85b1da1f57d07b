/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the JSON of several subcommands has in common. */
#ifndef XROCE_CLI_JSON_H
#define XROCE_CLI_JSON_H

#include <json-c/json.h>
#include <xroce/control.h>

#include "base/util.h"

void json_add_number(json_object *object, const char *key, uint64_t number);
void json_add_string(json_object *object, const char *key, const char *text);
void json_add_boolean(json_object *object, const char *key, bool value);

/* "qpn", "device", "type" and "state"; "pid" and "process"; "peer" and "peer_qpn". */
void json_add_qp(json_object *object, const struct xroce_qp_info *qp);
void json_add_owner(json_object *object, const struct xroce_qp_info *qp);
void json_add_peer(json_object *object, const struct xroce_qp_info *qp);

/* Print it and free it. */
void json_print(json_object *root, bool one_line);

#endif

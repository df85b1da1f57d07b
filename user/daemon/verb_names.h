/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The functions of libibverbs and librdmacm that commands come from. */
#ifndef XROCE_DAEMON_VERB_NAMES_H
#define XROCE_DAEMON_VERB_NAMES_H

#include "core/client.h"

/* For example "ibv_reg_mr"; NULL if the request is no function's own. */
const char *verb_name(enum xroce_request_op op, const struct command *cmd);
bool verb_is_known(const char *name);

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/explain.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/qp_table.h"

/* Returns false if the client has no such QP. */
static bool add_note(const struct client *client, uint32_t qpn, struct note *note)
{
	struct qp_entry *entry = qp_table_find(client->host, qpn);

	if (!entry || entry->client != client)
		return false;
	note->qp = entry->qp;
	worker_add_note(entry->worker, note);
	return true;
}

void ucma_trace(struct client *client, uint32_t qpn, const char *text, uint8_t code,
		uint32_t detail)
{
	add_note(client, qpn, &(struct note){ .event = text, .code = code, .detail = detail });
}

void ucma_explain(struct client *client, uint32_t qpn, const char *fmt, ...)
{
	struct note note = { 0 };
	va_list args;

	va_start(args, fmt);
	vsnprintf(note.failure, sizeof(note.failure), fmt, args);
	va_end(args);
	if (!add_note(client, qpn, &note) && client->host->connection_failed)
		client->host->connection_failed(client, note.failure);
}

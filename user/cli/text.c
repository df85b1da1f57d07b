// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/text.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "cli/cli.h"

/* The length of the character at text if it takes up room on a screen, which controls do not. */
static size_t visible_length(const char *text, size_t left)
{
	mbstate_t state = { 0 };
	wchar_t wide;
	size_t len = mbrtowc(&wide, text, left, &state);

	return len <= left && wide != '\\' && wcwidth(wide) > 0 ? len : 0;
}

struct name_text name_format(const char comm[16])
{
	static locale_t utf8;
	const char *end = comm + strnlen(comm, 15);
	struct name_text out = { "" };
	char *at = out.text;
	locale_t before;

	utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	before = uselocale(utf8);
	while (comm < end) {
		size_t len = visible_length(comm, end - comm);

		if (len)
			at = mempcpy(at, comm, len);
		else
			at += sprintf(at, "\\x%02x", (unsigned char)*comm);
		comm += len ?: 1;
	}
	uselocale(before);
	return out;
}

bool parse_qpn(const char *text, uint32_t *qpn)
{
	uint64_t number;

	if (!parse_number(text, 1, XROCE_MASK_24, &number)) {
		usage_error("%s is not a QP number, such as 17 or 0x11", text);
		return false;
	}
	*qpn = number;
	return true;
}

void explain_refusal(int err, uint32_t qpn)
{
	if (err == -ENOENT)
		log_line(
			"there is no QP %u, and none of that number failed lately; `xroce stats` lists the QPs",
			qpn);
	else if (err == -EACCES)
		log_line("QP %u belongs to another user; ask as that user or as root", qpn);
	else if (err == -EPERM)
		log_line(
			"a capture shows everyone's data, so it needs root or a daemon of your own (`xroce run --private`)");
	else if (err == -EUSERS)
		log_line("you have too many of these running; end one");
	else if (err == -EPIPE)
		log_line("xroced has gone");
	else
		log_line("xroced refused: %s", strerror(-err));
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading a value from /proc or /sys. */
#ifndef XROCE_CLI_DOCTOR_FILE_H
#define XROCE_CLI_DOCTOR_FILE_H

#include <stdio.h>
#include <string.h>

/* The first line of a file, or "". */
static inline const char *first_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, size, file))
		line[0] = '\0';
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "mappings.h"

#include <stdio.h>

size_t find_mappings(struct mapping *found, const struct mapping *known, size_t known_count)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512], permissions[5];
	size_t count = 0;
	char *start, *end;

	check(maps);
	while (fgets(line, sizeof(line), maps)) {
		size_t i = 0;

		if (sscanf(line, "%p-%p %4s", (void **)&start, (void **)&end, permissions) != 3 ||
		    strcmp(permissions, "rw-s") != 0)
			continue;
		while (i < known_count && known[i].start != start)
			i++;
		if (i == known_count && count < MAX_MAPPINGS)
			found[count++] = (struct mapping){ start, end - start };
	}
	fclose(maps);
	return count;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/mappings.h"

#include <string.h>

#include "preload/real.h"

static bool parse_mapping(char *line, struct mapping *map)
{
	char *fields[5], *at;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, " ");
	if (!line)
		return false;
	line[strcspn(line, "\n")] = '\0';
	map->start = strtoull(fields[0], &at, 16);
	map->end = strtoull(at + 1, NULL, 16);
	map->readable = strchr(fields[1], 'r');
	map->writable = strchr(fields[1], 'w');
	map->shared = strchr(fields[1], 's');
	map->inode = strtoull(fields[4], NULL, 10);
	map->path = line + strspn(line, " ");
	return true;
}

uint64_t mappings_cover(uint64_t start, uint64_t end,
			bool (*test)(const struct mapping *map, void *arg), void *arg)
{
	/* With "c", reading it is no cancellation point. */
	FILE *maps = REAL(fopen)("/proc/thread-self/maps", "rec");
	struct mapping map;
	char *line = NULL;
	size_t size = 0;

	if (!maps)
		return start;
	while (start < end && getline(&line, &size, maps) > 0 && parse_mapping(line, &map)) {
		if (map.end <= start)
			continue;
		if (map.start > start || !test(&map, arg))
			break;
		start = map.end;
	}
	free(line);
	fclose(maps);
	return min(start, end);
}

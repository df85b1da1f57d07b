// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/verbs/backing.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "preload/real.h"

/* A line of /proc/self/maps. */
struct mapping {
	uint64_t start, end;
	bool shared;
	ino_t inode;
	const char *path;
};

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
	map->shared = strchr(fields[1], 's');
	map->inode = strtoull(fields[4], NULL, 10);
	map->path = line + strspn(line, " ");
	return true;
}

/* On others, a sync may do nothing (tmpfs, overlayfs), or a close may block the daemon (FUSE). */
static bool is_durable(const char *path)
{
	struct statfs fs;
	uint32_t type = statfs(path, &fs) ? 0 : fs.f_type;

	return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC ||
	       type == F2FS_SUPER_MAGIC;
}

/* A file that has been deleted is no longer found at its path. */
static bool stat_file(const struct mapping *map, struct stat *file)
{
	return map->shared && !REAL(stat)(map->path, file) && file->st_ino == map->inode &&
	       S_ISREG(file->st_mode) && is_durable(map->path);
}

static bool is_open_on(int fd, const struct stat *file)
{
	struct stat opened;

	return !REAL(fstat)(fd, &opened) && opened.st_dev == file->st_dev &&
	       opened.st_ino == file->st_ino;
}

int backing_open(uint64_t start, uint64_t len)
{
	/* With "c", reading it is no cancellation point. */
	FILE *maps = REAL(fopen)("/proc/thread-self/maps", "rec");
	uint64_t end = start + len;
	struct mapping map;
	struct stat file;
	char *line = NULL;
	size_t size = 0;
	int fd = -1;

	if (!maps)
		return -1;
	while (start < end && getline(&line, &size, maps) > 0 && parse_mapping(line, &map)) {
		if (map.end <= start)
			continue;
		if (map.start > start || !stat_file(&map, &file))
			break;
		if (fd < 0)
			fd = REAL(open)(map.path, O_RDONLY | O_CLOEXEC);
		if (!is_open_on(fd, &file))
			break;
		start = map.end;
	}
	free(line);
	fclose(maps);
	if (start >= end || fd < 0)
		return fd;
	backing_close(fd);
	return -1;
}

/* Closing any descriptor of a file would release the program's record locks on it. */
void backing_close(int fd)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };

	if (!REAL(fcntl)(fd, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK)
		REAL(close)(fd);
}

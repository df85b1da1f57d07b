// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "case.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/wait.h>

static struct {
	const char *name;
	void (*run)(void);
} cases[128];
static size_t case_count;

void case_register(const char *name, void (*run)(void))
{
	CHECK(case_count < ARRAY_SIZE(cases));
	cases[case_count].name = name;
	cases[case_count++].run = run;
}

void case_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not true: %s (errno: %m)\n", file, line, condition);
	_exit(EXIT_FAILURE);
}

void announce(const char *line)
{
	puts(line);
	fflush(stdout);
}

void expect_success(pid_t child)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	CHECK(status == 0);
}

void leave_address_space(size_t room)
{
	FILE *statm = fopen("/proc/self/statm", "re");
	struct rlimit limit;
	char line[128];

	CHECK(statm && fgets(line, sizeof(line), statm) && !fclose(statm));
	CHECK(!getrlimit(RLIMIT_AS, &limit));
	limit.rlim_cur = strtoull(line, NULL, 10) * getpagesize() + room;
	CHECK(!setrlimit(RLIMIT_AS, &limit));
}

int count_entries(const char *path)
{
	DIR *dir = opendir(path);
	int count = -2;

	CHECK(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	for (size_t i = 0; i < case_count; i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			/* Cases leave things open on purpose, which a leak checker would report. */
			_exit(EXIT_SUCCESS);
		}
	}
	case_fail(__FILE__, __LINE__, "there is such a case");
}

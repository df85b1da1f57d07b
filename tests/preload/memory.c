// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Registration checks a range as the kernel does. */
#include <seccomp.h>
#include <sys/mman.h>

#include "rig.h"

static bool registers(struct ibv_pd *pd, void *start, size_t len, unsigned int access)
{
	struct ibv_mr *mr = ibv_reg_mr_iova2(pd, start, len, (uintptr_t)start, access);

	return mr && !ibv_dereg_mr(mr);
}

/* Five pages: writable, read-only, inaccessible, writable, and one that is not mapped. */
static void check_ranges(void)
{
	size_t page = getpagesize();
	struct rig rig;
	char *at;

	rig_open(&rig);
	at = mmap(NULL, 6 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(at != MAP_FAILED && !munmap(at + 4 * page, page));
	CHECK(!mprotect(at + page, page, PROT_READ) && !mprotect(at + 2 * page, page, PROT_NONE));

	CHECK(registers(rig.pd, at + 1, page - 1, IBV_ACCESS_LOCAL_WRITE));
	CHECK(registers(rig.pd, at, 2 * page, IBV_ACCESS_REMOTE_READ));
	REFUSED(registers(rig.pd, at + 1, page, IBV_ACCESS_LOCAL_WRITE), EFAULT);
	REFUSED(registers(rig.pd, at + page, 1, IBV_ACCESS_MW_BIND), EFAULT);
	REFUSED(registers(rig.pd, at + page, page + 1, 0), EFAULT);
	REFUSED(registers(rig.pd, at + 3 * page, 3 * page, 0), EFAULT);
	REFUSED(registers(rig.pd, NULL, page, 0), EFAULT);
	REFUSED(registers(rig.pd, at, SIZE_MAX, 0), EINVAL);
	CHECK(registers(rig.pd, at, 6 * page, IBV_ACCESS_ON_DEMAND | IBV_ACCESS_LOCAL_WRITE));
	rig_exchange(&rig);
}

CASE(registration_checks_range_and_permissions)
{
	check_ranges();
}

/* The kernel holds mmap_lock throughout each call, and the daemon's accesses wait for it. */
CASE(large_region_is_faulted_in_by_pieces)
{
	size_t len = 33 << 20, page = getpagesize();
	char *at = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	unsigned char *resident = malloc(len / page);
	struct rig rig;

	CHECK(at != MAP_FAILED && resident);
	CHECK(!seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(madvise), 2,
				SCMP_A1(SCMP_CMP_GT, 2 << 20, 0),
				SCMP_A2(SCMP_CMP_GE, MADV_POPULATE_READ, 0)));
	CHECK(!seccomp_load(filter));
	rig_open(&rig);
	CHECK(registers(rig.pd, at + 1, len - 2, IBV_ACCESS_LOCAL_WRITE));
	CHECK(!mincore(at, len, resident));
	for (size_t i = 0; i < len / page; i++)
		CHECK(resident[i] & 1);
	CHECK(!mprotect(at + len - page, page, PROT_READ));
	REFUSED(registers(rig.pd, at + 1, len - 2, IBV_ACCESS_LOCAL_WRITE), EFAULT);
	free(resident);
}

CASE(registration_checks_the_same_on_an_old_kernel)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	CHECK(!seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(madvise), 1,
				SCMP_A2(SCMP_CMP_GE, MADV_POPULATE_READ, 0)));
	CHECK(!seccomp_load(filter));
	check_ranges();
}

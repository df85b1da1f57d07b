// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* On-demand paging. selftests/test_odp.py runs these cases over each way to memory. */
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "rig.h"

#define ODP_ACCESS (RIG_ACCESS | IBV_ACCESS_ON_DEMAND)
#define ADDITIONS  1500
#define WORD	   sizeof(uint64_t)

enum page {
	WRITABLE,
	READ_ONLY,
	INACCESSIBLE,
	UNMAPPED,
	PAGES
};

static struct rig rig;
static char *pages;

static char *page(enum page which)
{
	return pages + (size_t)which * getpagesize();
}

static struct ibv_sge sge_in(const struct ibv_mr *mr, const void *at, size_t len)
{
	return (struct ibv_sge){ (uintptr_t)at, len, mr->lkey };
}

static struct ibv_mr *register_implicit(void)
{
	struct ibv_mr *mr = ibv_reg_mr(rig.pd, NULL, SIZE_MAX, ODP_ACCESS);

	CHECK(mr);
	return mr;
}

/* The protections change only after the registration. */
static struct ibv_mr *set_up(bool implicit)
{
	size_t size = getpagesize();
	struct ibv_mr *mr;

	rig_open(&rig);
	/* Far below the other mappings, so that no later one fills the hole. */
	pages = mmap(map_pages(1) - (UINT64_C(4) << 30), PAGES * size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(pages != MAP_FAILED);
	mr = implicit ? register_implicit() : ibv_reg_mr(rig.pd, pages, PAGES * size, ODP_ACCESS);
	CHECK(mr && rig_write(&rig, page(WRITABLE), mr->rkey) == IBV_WC_SUCCESS);
	memset(pages, 0x5a, PAGES * size);
	CHECK(!mprotect(page(READ_ONLY), size, PROT_READ));
	CHECK(!mprotect(page(INACCESSIBLE), size, PROT_NONE));
	CHECK(!munmap(page(UNMAPPED), size));
	return mr;
}

static enum ibv_wc_status receive_into(const struct ibv_mr *mr, char *at)
{
	struct ibv_sge sge = sge_in(mr, at, sizeof(rig.data.out));
	struct ibv_recv_wr wr = { .wr_id = 1, .sg_list = &sge, .num_sge = 1 }, *bad;
	struct ibv_wc first, second;

	CHECK(!ibv_post_recv(rig.receiver, &wr, &bad) && !rig_post_send(&rig, 0));
	first = rig_completion(&rig);
	second = rig_completion(&rig);
	rig_reconnect(&rig);
	return first.wr_id ? first.status : second.status;
}

/* Every kind of request that writes, and every kind that reads. */
static void check_page(const struct ibv_mr *mr, char *at, bool writable, bool readable)
{
	enum ibv_wc_status remote_write = writable ? IBV_WC_SUCCESS : IBV_WC_REM_OP_ERR;
	enum ibv_wc_status local_write = writable ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
	struct ibv_sge ours = sge_in(mr, at, WORD), in = sge_in(rig.mr, rig.data.in, WORD);
	const char *other = page(WRITABLE) + 1024;

	CHECK(rig_write(&rig, at, mr->rkey) == remote_write);
	CHECK(rig_request(&rig, IBV_WR_ATOMIC_FETCH_AND_ADD, in, at, mr->rkey) == remote_write);
	CHECK(rig_request(&rig, IBV_WR_RDMA_READ, ours, other, mr->rkey) == local_write);
	CHECK(rig_request(&rig, IBV_WR_ATOMIC_FETCH_AND_ADD, ours, other, mr->rkey) == local_write);
	CHECK(receive_into(mr, at) == local_write);
	CHECK(rig_request(&rig, IBV_WR_RDMA_READ, in, at, mr->rkey) ==
	      (readable ? IBV_WC_SUCCESS : IBV_WC_REM_OP_ERR));
	CHECK(!readable || !memcmp(rig.data.in, at, WORD));
	CHECK(rig_request(&rig, IBV_WR_RDMA_WRITE, ours, other, mr->rkey) ==
	      (readable ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR));
}

static void check_protections(const struct ibv_mr *mr)
{
	check_page(mr, page(WRITABLE), true, true);
	CHECK(!memcmp(page(WRITABLE), rig.data.out, sizeof(rig.data.out)));
	check_page(mr, page(READ_ONLY), false, true);
	check_page(mr, page(INACCESSIBLE), false, false);
	check_page(mr, page(UNMAPPED), false, false);
	CHECK(rig_write(&rig, page(READ_ONLY) - WORD, mr->rkey) == IBV_WC_REM_OP_ERR);

	CHECK(!mprotect(pages, page(UNMAPPED) - pages, PROT_READ | PROT_WRITE));
	for (const char *at = page(READ_ONLY); at < page(UNMAPPED); at++)
		CHECK(*at == 0x5a);
	check_page(mr, page(READ_ONLY), true, true);
}

CASE(explicit_region_honours_protections)
{
	check_protections(set_up(false));
}

CASE(implicit_region_honours_protections)
{
	struct ibv_mr *mr = set_up(true);

	check_protections(mr);
	CHECK(rig_write(&rig, (void *)receive_into, mr->rkey) == IBV_WC_REM_OP_ERR);
}

/* A daemon of the same user then loses its right to process_vm_writev(). */
CASE(protections_hold_after_becoming_undumpable)
{
	struct ibv_mr *mr = set_up(false);

	CHECK(!prctl(PR_SET_DUMPABLE, 0));
	check_protections(mr);
}

CASE(large_transfers_and_atomics_are_exact)
{
	size_t count = 700, len = count * getpagesize() - 3;
	char *from = map_pages(count), *to = map_pages(count);
	uint64_t counter = 0, old = UINT64_MAX;
	struct ibv_mr *mr;

	rig_open(&rig);
	mr = register_implicit();
	for (size_t i = 0; i < len; i++)
		from[i] = (char)(i % 253);
	CHECK(!rig_request(&rig, IBV_WR_RDMA_WRITE, sge_in(mr, from, len), to + 3, mr->rkey));
	CHECK(!memcmp(from, to + 3, len) && !madvise(from, len, MADV_DONTNEED));
	CHECK(!rig_request(&rig, IBV_WR_RDMA_READ, sge_in(mr, from, len), to + 3, mr->rkey));
	CHECK(from[1] && !memcmp(from, to + 3, len));
	for (uint64_t i = 0; i < 3; i++) {
		CHECK(!rig_request(&rig, IBV_WR_ATOMIC_FETCH_AND_ADD, sge_in(mr, &old, WORD),
				   &counter, mr->rkey));
		CHECK(old == i && counter == i + 1);
	}
}

static void add_many(uint64_t *counter, unsigned int access)
{
	struct ibv_mr *mr;

	rig_open(&rig);
	CHECK(mr = ibv_reg_mr(rig.pd, counter, WORD, access));
	for (int i = 0; i < ADDITIONS; i++) {
		struct ibv_sge in = sge_in(rig.mr, rig.data.in, WORD);
		struct ibv_send_wr wr = { .sg_list = &in,
					  .num_sge = 1,
					  .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
					  .send_flags = i % 10 == 9 ? IBV_SEND_SIGNALED : 0,
					  .wr.atomic = { (uintptr_t)counter, 1, 0, mr->rkey } },
				   *bad;

		CHECK(!ibv_post_send(rig.sender, &wr, &bad));
		CHECK(!wr.send_flags || rig_completion(&rig).status == IBV_WC_SUCCESS);
	}
}

CASE(atomics_are_indivisible_beside_an_ordinary_region)
{
	uint64_t *counter =
		mmap(NULL, WORD, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	CHECK(counter != MAP_FAILED);
	child = fork();
	add_many(counter, child ? ODP_ACCESS : RIG_ACCESS);
	if (!child)
		_exit(EXIT_SUCCESS);
	expect_success(child);
	CHECK(*counter == 2 * (uint64_t)ADDITIONS);
}

static bool is_resident(char *at)
{
	unsigned char state;

	CHECK(!mincore(at, 1, &state));
	return state & 1;
}

static int advise(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, struct ibv_sge sge)
{
	return ibv_advise_mr(pd, advice, IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1);
}

CASE(advice_faults_pages_in)
{
	const enum ibv_advise_mr_advice read = IBV_ADVISE_MR_ADVICE_PREFETCH,
					write = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	struct ibv_mr *mr = set_up(false), *fresh;
	struct ibv_sge hole = sge_in(mr, page(UNMAPPED), 1);
	char *at = map_pages(1);

	CHECK(fresh = ibv_reg_mr_iova2(rig.pd, at, WORD, 0, ODP_ACCESS));
	CHECK(!advise(rig.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, sge_in(fresh, NULL, WORD)));
	CHECK(!is_resident(at));
	CHECK(!advise(rig.pd, write, sge_in(fresh, NULL, WORD)) && is_resident(at));
	CHECK(!advise(rig.pd, read, sge_in(mr, page(READ_ONLY), 1)));
	CHECK(!ibv_advise_mr(rig.pd, read, 0, &hole, 1));

	CHECK(advise(rig.pd, read, hole) == EFAULT);
	CHECK(advise(rig.pd, write, sge_in(mr, page(READ_ONLY), 1)) == EFAULT);
	CHECK(advise(rig.pd, read, sge_in(fresh, NULL, WORD + 1)) == EFAULT);
	CHECK(advise(rig.pd, read, sge_in(rig.mr, rig.data.in, 1)) == EINVAL);
	CHECK(advise(rig.pd, read, (struct ibv_sge){ .length = 1 }) == ENOENT);
	CHECK(advise(ibv_alloc_pd(rig.context), read, hole) == EPERM);
	CHECK(advise(rig.pd, 77, hole) == EOPNOTSUPP);
	CHECK(ibv_advise_mr(rig.pd, read, 2, &hole, 1) == EINVAL);
	CHECK(!ibv_rereg_mr(fresh, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			    IBV_ACCESS_ON_DEMAND));
	CHECK(advise(rig.pd, write, sge_in(fresh, NULL, WORD)) == EPERM);
}

CASE(copier_is_the_parents_and_ends_with_the_device)
{
	struct ibv_mr *mr = set_up(true);
	int threads = count_entries("/proc/self/task");
	pid_t child = fork();

	if (!child) {
		CHECK(!ibv_close_device(rig.context));
		check_protections(set_up(true));
		_exit(EXIT_SUCCESS);
	}
	expect_success(child);
	CHECK(rig_write(&rig, page(WRITABLE), mr->rkey) == IBV_WC_SUCCESS && !ibv_dereg_mr(mr));
	rig_exchange(&rig);
	rig_close(&rig);
	AWAIT(count_entries("/proc/self/task") < threads - 1);
}

CASE(exit_and_leave_the_copier)
{
	set_up(true);
	pthread_exit(NULL);
}

CASE(exceed_seccomp_with_a_region)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	CHECK(!seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(process_vm_writev), 0));
	CHECK(!seccomp_load(filter));
	rig_open(&rig);
	REFUSED(ibv_reg_mr(rig.pd, NULL, SIZE_MAX, ODP_ACCESS), EOPNOTSUPP);
	rig_exchange(&rig);
}

/* With no receive posted, the daemon keeps reading the message to send it again. */
CASE(hold_a_send_while_stopped)
{
	set_up(true);
	CHECK(!rig_post_send(&rig, 0) && !raise(SIGSTOP) && !rig_post_recv(&rig, 0));
	for (int i = 0; i < 2; i++)
		CHECK(rig_completion(&rig).status == IBV_WC_SUCCESS);
	CHECK(!memcmp(rig.data.in, rig.data.out, sizeof(rig.data.in)));
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* An MPI job that checks its own results. It ends when rank 0's input does. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define COUNT (1 << 18)

static int rank, ranks;
static int mine[COUNT], theirs[COUNT];

static int value(int owner, int index)
{
	return (owner + 1) * 1000003 + index;
}

static void expect(const char *what, int index, int actual, int expected)
{
	if (actual == expected)
		return;
	fprintf(stderr, "rank %d: %s: item %d is %d, not %d\n", rank, what, index, actual,
		expected);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void expect_values(const char *what, int *items, int count, int owner)
{
	for (int i = 0; i < count; i++) {
		expect(what, i, items[i], value(owner, i));
		items[i] = 0;
	}
}

/* Between all pairs, at sizes on both sides of the eager limit. */
static void point_to_point(void)
{
	static const int counts[] = { 1, 100, 5000, COUNT };

	for (size_t i = 0; i < sizeof(counts) / sizeof(counts[0]); i++) {
		for (int distance = 1; distance < ranks; distance++) {
			int to = (rank + distance) % ranks,
			    from = (rank + ranks - distance) % ranks;

			MPI_Sendrecv(mine, counts[i], MPI_INT, to, 0, theirs, counts[i], MPI_INT,
				     from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
			expect_values("sendrecv", theirs, counts[i], from);
		}
	}
}

static void allreduce(void)
{
	MPI_Allreduce(mine, theirs, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < COUNT; i++) {
		int sum = 0;

		for (int owner = 0; owner < ranks; owner++)
			sum += value(owner, i);
		expect("allreduce", i, theirs[i], sum);
	}
}

static void one_sided(void)
{
	const int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks, one = 1;
	static int exposed[COUNT + 1];
	MPI_Win window;

	MPI_Win_create(exposed, sizeof(exposed), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
		       &window);
	MPI_Win_fence(0, window);
	MPI_Put(mine, COUNT, MPI_INT, next, 0, COUNT, MPI_INT, window);
	MPI_Win_fence(0, window);
	MPI_Get(theirs, COUNT, MPI_INT, next, 0, COUNT, MPI_INT, window);
	for (int target = 0; target < ranks; target++)
		MPI_Accumulate(&one, 1, MPI_INT, target, COUNT, 1, MPI_INT, MPI_SUM, window);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);

	expect_values("put", exposed, COUNT, previous);
	expect_values("get", theirs, COUNT, rank);
	expect("accumulate", 0, exposed[COUNT], ranks);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int i = 0; i < COUNT; i++)
		mine[i] = value(rank, i);

	point_to_point();
	allreduce();
	one_sided();

	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0) {
		printf("%d ranks: all results are right\n", ranks);
		fflush(stdout);
		/* Meanwhile the QPs exist, and their counters can be read. */
		while (getchar() != EOF)
			;
	}
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Finalize();
	return 0;
}

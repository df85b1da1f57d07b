// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * allreduce [COMMAND]: an MPI job that sums a vector over all ranks, and checks each result.
 * Rank 0 runs the shell command halfway through, so a fault can be injected at a known point.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 20
#define COUNT  (1 << 16)

static void fail(const char *reason)
{
	fprintf(stderr, "allreduce: %s\n", reason);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void sum_and_check(int round, int rank, int ranks)
{
	static int items[COUNT];

	for (int i = 0; i < COUNT; i++)
		items[i] = round + i + rank;
	MPI_Allreduce(MPI_IN_PLACE, items, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < COUNT; i++)
		if (items[i] != (round + i) * ranks + ranks * (ranks - 1) / 2)
			fail("a sum is wrong");
}

int main(int argc, char **argv)
{
	int rank, ranks;

	if (argc > 2) {
		fputs("usage: allreduce ['COMMAND']\n", stderr);
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int round = 0; round < ROUNDS; round++) {
		if (round == ROUNDS / 2 && rank == 0 && argc == 2 && system(argv[1]))
			fail("the command failed");
		sum_and_check(round, rank, ranks);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		printf("%d ranks: all results are right\n", ranks);
	return MPI_Finalize();
}

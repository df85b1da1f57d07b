// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* mpi-allreduce SECONDS: the rate of 8-byte allreduces, each of which is checked. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"

/* The first calls make the connections. */
#define WARM_UP 20
/* Rank 0 adds this to say that the time is up. */
#define LAST (INT64_C(1) << 62)

static int rank, ranks;

/* Returns false after the last. */
static bool reduce(int64_t round, bool last)
{
	int64_t mine = round + rank + (last ? LAST : 0), sum;

	MPI_Allreduce(&mine, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
	if ((sum & ~LAST) != round * ranks + ranks * (ranks - 1) / 2) {
		fprintf(stderr, "rank %d: a sum is wrong\n", rank);
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
	return !(sum & LAST);
}

int main(int argc, char **argv)
{
	double seconds = argc == 2 ? strtod(argv[1], NULL) : 0, start;
	int64_t count = 1;

	if (seconds <= 0) {
		fputs("usage: mpi-allreduce SECONDS\n", stderr);
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int i = 0; i < WARM_UP; i++)
		reduce(i, false);
	start = MPI_Wtime();
	while (reduce(count, !rank && MPI_Wtime() - start >= seconds))
		count++;
	if (!rank)
		printf("%.1f allreduces a second\n", count / (MPI_Wtime() - start));
	return MPI_Finalize();
}

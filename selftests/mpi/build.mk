# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
MPI_NAMES := check allreduce
MPI_PROGRAMS := $(MPI_NAMES:%=$(O)/selftests/mpi-%)

# Without Open MPI, the test that needs these programs reports itself skipped.
ifeq ($(shell pkg-config --exists ompi-c 2>/dev/null && echo yes),yes)
TESTWARE += $(MPI_PROGRAMS)
endif

$(MPI_NAMES:%=$(O)/selftests/mpi/%.o) $(MPI_NAMES:%=tidy/selftests/mpi/%.c): \
	INCLUDES += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
$(MPI_PROGRAMS): LDLIBS += $(shell pkg-config --libs ompi-c)
$(MPI_PROGRAMS): $(O)/selftests/mpi-%: $(O)/selftests/mpi/%.o
	$(link)

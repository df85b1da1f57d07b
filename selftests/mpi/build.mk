# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Without Open MPI, the test that needs this program reports itself skipped.
ifeq ($(shell pkg-config --exists ompi-c 2>/dev/null && echo yes),yes)
TESTWARE += $(O)/selftests/mpi-check
endif

$(O)/selftests/mpi/check.o tidy/selftests/mpi/check.c: \
	INCLUDES += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
$(O)/selftests/mpi-check: LDLIBS += $(shell pkg-config --libs ompi-c)
$(O)/selftests/mpi-check: $(O)/selftests/mpi/check.o
	$(link)

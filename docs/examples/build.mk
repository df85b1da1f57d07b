# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
MPICC ?= mpicc

# Without Open MPI, the tests of the examples report themselves skipped.
TESTWARE += $(if $(shell command -v $(MPICC)),$(O)/allreduce)

.PHONY: examples
examples: all $(O)/allreduce

$(O)/allreduce: docs/examples/allreduce.c
	$(call say,MPICC)
	@mkdir -p $(@D)
	$(Q)$(MPICC) $(WARNINGS) $(CFLAGS) -o $@ $<

tidy/docs/examples/allreduce.c: INCLUDES += $(addprefix -isystem ,$(shell $(MPICC) --showme:incdirs))

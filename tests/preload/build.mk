# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
PROBE_OBJECTS := $(filter-out %/plain.o,$(call objects,tests/preload))
TESTWARE += $(O)/tests/preload/probe $(O)/tests/preload/plain

$(O)/tests/preload/probe: LDLIBS = -libverbs -lrdmacm -lseccomp
$(O)/tests/preload/probe: $(PROBE_OBJECTS)
	$(link)

# Not linked with any RDMA library.
$(O)/tests/preload/plain: $(O)/tests/preload/plain.o $(O)/tests/preload/case.o
	$(link)

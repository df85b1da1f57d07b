# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
FAULT_SHIMS := $(addprefix $(O)/selftests/,bad-malloc.so rename-driver.so show-heap.so try-calls.so)
TESTWARE += $(O)/selftests/cm-rounds $(FAULT_SHIMS)

$(O)/selftests/cm-rounds: LDLIBS += -lrdmacm -libverbs
$(O)/selftests/cm-rounds: $(O)/selftests/faults/rounds.o
	$(link)

$(O)/selftests/bad-malloc.so: $(O)/selftests/faults/bad_malloc.o
$(O)/selftests/rename-driver.so: $(O)/selftests/faults/rename_driver.o
$(O)/selftests/show-heap.so: $(O)/selftests/faults/show_heap.o
$(O)/selftests/try-calls.so: $(O)/selftests/faults/try_calls.o
$(FAULT_SHIMS):
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) -shared $(ALL_LDFLAGS) -o $@ $<

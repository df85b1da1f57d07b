# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
TESTWARE += $(addprefix $(O)/selftests/,cm-rounds bad-malloc.so try-calls.so)

$(O)/selftests/cm-rounds: LDLIBS += -lrdmacm -libverbs
$(O)/selftests/cm-rounds: $(O)/selftests/faults/rounds.o
	$(link)

$(O)/selftests/bad-malloc.so: $(O)/selftests/faults/bad_malloc.o
$(O)/selftests/try-calls.so: $(O)/selftests/faults/try_calls.o
$(O)/selftests/bad-malloc.so $(O)/selftests/try-calls.so:
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) -shared $(ALL_LDFLAGS) -o $@ $<

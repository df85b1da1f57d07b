# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
ICRC_BENCH := $(O)/selftests/bench/icrc/icrc-bench
TESTWARE += $(ICRC_BENCH)
GENERATED += $(O)/selftests/bench/icrc/icrc.skel.h

$(O)/selftests/bench/icrc/main.o: $(O)/selftests/bench/icrc/icrc.skel.h

$(ICRC_BENCH): LDLIBS += -lxdp -lbpf -lisal
$(ICRC_BENCH): $(O)/selftests/bench/icrc/main.o $(O)/selftests/bpf/rig.o $(O)/tests/unit/sample.o \
	       $(LOADER) $(CORE)
	$(link)

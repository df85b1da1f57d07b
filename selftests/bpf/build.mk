# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
BPF_TESTS := $(patsubst %.c,$(O)/%,$(wildcard selftests/bpf/*_test.c))
TESTWARE += $(BPF_TESTS) $(O)/selftests/bpf/others.bpf.o

$(BPF_TESTS): LDLIBS += -Wl,--wrap=_cmocka_run_group_tests -lcmocka -lxdp -lbpf -lisal
$(BPF_TESTS): %: %.o $(O)/selftests/bpf/rig.o \
		 $(addprefix $(O)/tests/unit/,sample.o sample_batch.o select.o) $(LOADER) $(CORE)
	$(link)

GENERATED += $(O)/selftests/bpf/group.skel.h
$(O)/selftests/bpf/group_test.o: $(O)/selftests/bpf/group.skel.h

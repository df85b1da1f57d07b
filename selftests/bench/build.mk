# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
RAW_XDP := $(O)/selftests/bench/raw/raw-xdp
IDLE_QPS := $(O)/selftests/bench/idle/idle-qps
HISTORY_COST := $(O)/selftests/bench/history/history-cost
TESTWARE += $(RAW_XDP) $(IDLE_QPS) $(HISTORY_COST)
GENERATED += $(O)/selftests/bench/raw/redirect.skel.h

$(O)/selftests/bench/raw/main.o: $(O)/selftests/bench/raw/redirect.skel.h

$(RAW_XDP): LDLIBS += -lxdp -lbpf
$(RAW_XDP): $(O)/selftests/bench/raw/main.o $(CORE)
	$(link)

$(IDLE_QPS): LDLIBS += -libverbs
$(IDLE_QPS): $(O)/selftests/bench/idle/main.o
	$(link)

$(HISTORY_COST): $(O)/selftests/bench/history/main.o
	$(link)

# make bench B='--only write-4096,lat --rounds 3'; B=--help lists the rest.
# BASE=COMMIT measures that commit too.
.PHONY: bench bench-programs
bench-programs: all $(RAW_XDP) $(IDLE_QPS) $(HISTORY_COST) $(O)/selftests/bench/icrc/icrc-bench \
		$(O)/selftests/load-agent $(O)/selftests/mpi-allreduce
	@:

bench:
	$(Q)$(MAKE) --no-print-directory bench-programs >&2
	$(Q)XROCE_BUILD=$(O) PYTHONPATH=selftests $(PYTHON) -m bench $(if $(BASE),--base='$(BASE)') $(B)

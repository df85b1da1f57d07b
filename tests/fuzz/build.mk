# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# The fuzzers need everything compiled their way, so they have a build directory of their own.
FUZZERS := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SUPPORT := $(filter-out %_fuzz.o,$(call objects,tests/fuzz)) \
		$(addprefix $(O)/tests/unit/,sample.o sample_batch.o)
FUZZ_REPLACED := procmem_open procmem_close copier_open clock_now getrandom net_join_group \
		 net_leave_group route_choose_source

$(O)/%_fuzz: LDLIBS = -fsanitize=fuzzer -lxdp -lbpf -lisal -lmnl $(FUZZ_REPLACED:%=-Wl,--wrap=%)
$(O)/%_fuzz: $(O)/tests/fuzz/%_fuzz.o $(FUZZ_SUPPORT) $(CORE) $(LOADER)
	$(link)

.PHONY: fuzzers fuzz

fuzzers:
	$(Q)$(MAKE) --no-print-directory O=$(O)/fuzz CC=$(CLANG) CFLAGS='-O1 -g' \
		SANITIZE=fuzzer-no-link,address,undefined $(FUZZERS:%=$(O)/fuzz/%_fuzz)

# make -j4 fuzz [DURATION=SECONDS] [FUZZERS='frames rings']
fuzz: $(FUZZERS:%=fuzz/%)

fuzz/%: fuzzers
	$(Q)$(PYTHON) -B tests/fuzz/run.py $(O)/fuzz/$*_fuzz $(O)/fuzz/$* \
		-max_total_time=$(or $(DURATION),600)

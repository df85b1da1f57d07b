# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# make cross/s390x: the wire tests and the simulator for another machine, in $(O)/s390x.
CROSS_PROGRAMS := $(O)/wire-test $(O)/xroce-sim
CROSS_WIRE := $(call objects,user/wire) $(O)/user/base/quantity.o

$(O)/wire-test: $(O)/tests/unit/wire_test.o $(O)/tests/unit/sample.o $(CROSS_WIRE)
	$(link)

$(O)/xroce-sim: $(call objects,tests/sim $(TRANSPORT_DIRS) user/cm) $(CROSS_WIRE) \
		$(O)/user/mem/memory.o $(O)/user/base/timer.o $(O)/user/base/log.o
	$(link)

.PHONY: cross-programs
cross-programs: $(CROSS_PROGRAMS)

# rdma-core's headers are the same on every machine, so the host's will do.
cross/%:
	$(Q)$(MAKE) --no-print-directory O=$(O)/$* CC=$*-linux-gnu-gcc CFLAGS=-O1 SANITIZE= LTO= \
		CPPFLAGS='-Itests/cross -idirafter /usr/include' cross-programs

cross/bpfel cross/bpfeb: cross/%:
	$(Q)$(MAKE) --no-print-directory O=$(O)/$* BPF_TARGET=$* $(O)/$*/xroce.bpf.o

# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Every NAME.bpf.c becomes a BPF object, and NAME.skel.h embeds it in a program.

BPFTOOL ?= bpftool
# bpfel or bpfeb; by default, that of the machine that $(CC) builds for.
BPF_TARGET ?= $(if $(filter 4321,$(shell echo __BYTE_ORDER__ | $(CC) -E -P -)),bpfeb,bpfel)
BPF_CFLAGS = -target $(BPF_TARGET) -mcpu=v3 -std=gnu11 -O2 -g -ffreestanding $(WARNINGS) \
	     -Wno-missing-prototypes -fdebug-prefix-map=$(CURDIR)=. -Iinclude -iquote . \
	     -isystem $(O) -idirafter /usr/include/$(shell $(CLANG) -print-multiarch 2>/dev/null \
						     || $(CC) -print-multiarch)
CRC32_TABLES := $(O)/bpf/crc32_tables.inc

PRODUCT += $(O)/xroce.bpf.o
GENERATED += $(CRC32_TABLES)

$(CRC32_TABLES): bpf/crc32-tables.sh
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)$< >$@

# Linking drops the DWARF and keeps the BTF. Debian 12's bpftool cannot link a foreign byte order.
$(O)/%.bpf.o: %.bpf.c $(CRC32_TABLES)
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.tmp $<
	$(Q)$(if $(filter bpfeb,$(BPF_TARGET)),cp $@.tmp $@,$(BPFTOOL) gen object $@ $@.tmp)
	@rm $@.tmp

$(O)/%.skel.h: $(O)/%.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name $(notdir $*)_bpf >$@

$(O)/xroce.bpf.o: $(O)/bpf/xroce.bpf.o
	$(Q)cp $< $@

tidy/%.bpf.c: TIDY_FLAGS = $(BPF_CFLAGS)

# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Programs that link this also need -lxdp and -lbpf.
LOADER := $(O)/libxroce-loader.a
SKELETONS := $(O)/bpf/xroce.skel.h $(O)/bpf/tally.skel.h

GENERATED += $(SKELETONS)
TESTWARE += $(LOADER)

$(call objects,loader): $(SKELETONS)

$(LOADER): $(call objects,loader)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
PRODUCT += $(O)/xroce $(O)/xroce-ssh

$(O)/xroce: LDLIBS = -lxdp -lbpf -lisal -lmnl -lcap -lpcap -ljson-c -lz -llzma -lzstd -llz4
$(O)/xroce: $(call objects,user/cli user/cli/*) $(LOADER) $(CORE)
	$(link)

$(O)/xroce-ssh: | $(O)/xroce
	$(Q)ln -sf xroce $@

# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
PRODUCT += $(O)/xroce

$(O)/xroce: LDLIBS = -lxdp -lbpf -lisal -lmnl -lpcap -ljson-c
$(O)/xroce: $(call objects,user/cli user/cli/*) $(LOADER) $(CORE)
	$(link)

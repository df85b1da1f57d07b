# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
PRODUCT += $(O)/xroced

$(O)/xroced: WHOLE = yes
$(O)/xroced: LDLIBS = -lxdp -lbpf -lisal -lmnl -lcap -lseccomp
$(O)/xroced: $(call objects,user/daemon user/observe) $(CORE) $(LOADER)
	$(link)

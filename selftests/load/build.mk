# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
TESTWARE += $(O)/selftests/load-agent

$(O)/selftests/load-agent: LDLIBS += -lrdmacm -libverbs
$(O)/selftests/load-agent: $(call objects,selftests/load) $(CORE)
	$(link)

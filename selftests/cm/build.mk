# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
TESTWARE += $(O)/selftests/cm-agent

$(O)/selftests/cm-agent: LDLIBS += -lrdmacm -libverbs
$(O)/selftests/cm-agent: $(O)/selftests/cm/agent.o
	$(link)

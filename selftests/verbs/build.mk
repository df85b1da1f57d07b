# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
TESTWARE += $(O)/selftests/verbs-test

$(O)/selftests/verbs-test: LDLIBS += -libverbs
$(O)/selftests/verbs-test: $(call objects,selftests/verbs)
	$(link)

# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
MAN_PAGES := $(O)/docs/man/xroce.1 $(O)/docs/man/xroced.8
TESTWARE += $(MAN_PAGES)

$(MAN_PAGES): $(O)/%: %.scd
	$(call say,SCDOC)
	@mkdir -p $(@D)
	$(Q)scdoc <$< >$@

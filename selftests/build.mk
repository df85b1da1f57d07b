# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
.PHONY: demo
demo:
	$(Q)$(MAKE) --no-print-directory all
	$(Q)selftests/demo.sh $(O)

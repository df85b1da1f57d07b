# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
.PHONY: compat

# `make check` includes these tests. T holds arguments for pytest, as it does there.
compat:
	$(Q)$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) all \
		$(O)/selftests/verbs-test $(O)/selftests/announce-listen.so
	$(Q)XROCE_BUILD=$(abspath $(O)) $(PYTHON) -B tests/run.py selftests/test_compat.py $(T)

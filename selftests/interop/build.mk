# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
.PHONY: interop bench-rxe

# T holds arguments for pytest, as it does for `make check`.
interop:
	$(Q)$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) testware
	$(Q)XROCE_BUILD=$(abspath $(O)) $(PYTHON) -B tests/run.py --timeout 600 selftests/interop $(T)

# ROUNDS=1 gives a quick look.
bench-rxe:
	$(Q)$(MAKE) --no-print-directory all
	$(Q)XROCE_BUILD=$(abspath $(O)) PYTHONPATH=selftests $(PYTHON) -B -m interop.bench $(ROUNDS)

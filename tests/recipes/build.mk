# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
.PHONY: check-conda

# These tests download packages, so `make check` leaves them out. T is as for that.
check-conda: all
	$(Q)XROCE_BUILD=$(abspath $(O)) $(PYTHON) -B tests/run.py tests/recipes/conda.py $(T)

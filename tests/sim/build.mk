# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
SIM := $(O)/tests/sim/xroce-sim
TESTWARE += $(SIM)

$(SIM): LDLIBS = -lisal
$(SIM): $(call objects,tests/sim) $(CORE)
	$(link)

.PHONY: soak soak-transport soak-cm

# make -j2 soak [DURATION=SECONDS] [SEED=FIRST]. Each run starts from a seed not tried before.
soak: soak-transport soak-cm
soak-transport soak-cm: FIRST_SEED = $(or $(SEED),$$(date +%s)000000)

soak-transport: $(SIM)
	$(Q)$< -s $(FIRST_SEED) -d $(or $(DURATION),600)

soak-cm: $(O)/tests/unit/cm_sim_test
	$(Q)XROCE_FIRST_SEED=$(FIRST_SEED) XROCE_SECONDS=$(or $(DURATION),600) $<

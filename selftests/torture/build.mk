TORTURE_CLIENT := $(O)/selftests/torture-client
TESTWARE += $(TORTURE_CLIENT)

$(TORTURE_CLIENT): LDLIBS += -libverbs
$(TORTURE_CLIENT): $(call objects,selftests/torture/client)
	$(link)

# make torture [DURATION=seconds] [SEED=n] [XROCE_DAEMON=path]
.PHONY: torture
torture:
	$(Q)$(MAKE) --no-print-directory all $(TORTURE_CLIENT) \
		$(if $(filter %/asan/xroced %/tsan/xroced,$(XROCE_DAEMON)),sanitized)
	$(Q)XROCE_BUILD=$(abspath $(O)) XROCE_DAEMON=$(abspath $(XROCE_DAEMON)) PYTHONPATH=selftests \
		$(PYTHON) -B -m torture $(addprefix --duration=,$(DURATION)) $(addprefix --seed=,$(SEED))

# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
COMMAND_TESTS := $(addprefix $(O)/selftests/commands/,errnos hold)
TESTWARE += $(COMMAND_TESTS)

$(COMMAND_TESTS): LDLIBS += -lrdmacm -libverbs
$(COMMAND_TESTS): %: %.o $(O)/selftests/commands/rig.o
	$(link)

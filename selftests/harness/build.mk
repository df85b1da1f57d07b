# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
TESTWARE += $(O)/selftests/announce-listen.so

$(O)/selftests/announce-listen.so: $(O)/selftests/harness/announce_listen.o
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) -shared $(ALL_LDFLAGS) -o $@ $<

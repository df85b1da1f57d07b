# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
PRELOAD := $(O)/libxroce-preload.so
PRODUCT += $(PRELOAD)

# The library is loaded into programs that have no sanitizer runtime, so it has objects of its own.
PRELOAD_CFLAGS = $(filter-out -fsanitize=% -fno-sanitize-%,$(ALL_CFLAGS))
PRELOAD_DEFS := -Wl,-z,defs
ifeq ($(SANITIZE),thread)
# Except this one, which is for tests/preload/probe of the same build. gcc warns of fences, but
# those here order accesses against the daemon, which ThreadSanitizer cannot see anyway.
PRELOAD_CFLAGS = $(ALL_CFLAGS) -Wno-unknown-warning-option -Wno-tsan
PRELOAD_DEFS :=
endif
PRELOAD_SOURCES := $(wildcard user/preload/*.c user/preload/*/*.c) $(addprefix user/base/,message.c rpc.c timer.c)

$(O)/%.so.o: %.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(PRELOAD_CFLAGS) -MMD -MP -c -o $@ $<

$(PRELOAD): $(patsubst %.c,$(O)/%.so.o,$(PRELOAD_SOURCES))
	$(call say,LINK)
	$(Q)$(CC) $(PRELOAD_CFLAGS) $(if $(LTO),-w) -shared $(ALL_LDFLAGS) $(PRELOAD_DEFS) \
		-Wl,-z,nodelete -o $@ $^

# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#
#   make [O=DIR] [SANITIZE=address,undefined]   build into DIR (default: build)
#   make LTO=                                   build without link-time optimisation
#   make deps-build, make deps-demo             install what the build needs; and the demo too
#   make deps-examples examples                 install Open MPI, and build the MPI example
#   make deps                                   install what the build and the tests need
#   make check, make lint                       the tests; formatting and static analysis
#
# Each directory describes its own targets in a build.mk, and adds them to PRODUCT or TESTWARE.

VERSION := 0.1.0
O ?= $(or $(XROCE_BUILD),build)
CLANG ?= clang
PYTHON ?= /usr/bin/python3
export PATH := $(PATH):/usr/sbin:/sbin

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wvla \
	    -Wformat=2 -Wno-unused-parameter
INCLUDES = -D_GNU_SOURCE -DXROCE_VERSION='"$(VERSION)"' -Iinclude -Iuser -I. -isystem $(O)
HARDENING := -fPIC -fvisibility=hidden -fstack-protector-strong -fstack-clash-protection
ifdef SANITIZE
HARDENING += -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer \
	     -DXROCE_SANITIZE
else
HARDENING += -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
endif
# A small message passes through dozens of small functions in different files, so the daemon and the
# library are optimised as wholes. The objects also have ordinary code, for every other program.
LTO ?= $(if $(SANITIZE)$(findstring clang,$(shell $(CC) --version)),,-flto=auto \
	    -ffat-lto-objects -finline-limit=300 --param=inline-unit-growth=150)
LTO := $(LTO)
ALL_CFLAGS = -std=gnu11 -pthread -fno-strict-aliasing -fno-plt $(WARNINGS) $(HARDENING) $(LTO) \
	     $(INCLUDES) $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(LDFLAGS)

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-7s %s\n' $(1) $@)

# The objects for every C file in the given directories.
objects = $(patsubst %.c,$(O)/%.o,$(wildcard $(addsuffix /*.c,$(1))))

# The recipe for a program; set LDLIBS on the target, and WHOLE to optimise it as a whole. Each file
# has been checked for warnings; those of whole programs are mostly false, and differ by compiler.
define link
$(call say,LINK)
@mkdir -p $(@D)
$(Q)$(CC) $(ALL_CFLAGS) $(if $(LTO),$(if $(WHOLE),-w,-fno-lto)) -pie $(ALL_LDFLAGS) -o $@ \
	$(filter %.o,$^) $(filter %.a,$^) $(LDLIBS)
endef

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all testware clean lint lint-format lint-scripts lint-layers format

PRODUCT :=
TESTWARE :=
# Headers that the build makes and that clang-tidy therefore needs first.
GENERATED :=

# The daemon's libraries, for programs to pick from.
CORE := $(O)/libxroce-core.a
TRANSPORT_DIRS := user/transport $(addprefix user/transport/,requester responder congestion)

include $(wildcard bpf/build.mk loader/build.mk user/*/build.mk tests/build.mk tests/*/build.mk \
		   selftests/build.mk selftests/*/build.mk selftests/*/*/build.mk docs/build.mk \
		   docs/examples/build.mk)

all: $(PRODUCT)
testware: $(PRODUCT) $(TESTWARE)

CORE_DIRS := $(addprefix user/,base wire mem cm link link/xdp net core uverbs ucma) $(TRANSPORT_DIRS)

$(CORE): $(call objects,$(CORE_DIRS))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(O)/%.o: %.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(O)

SOURCE_DIRS := $(wildcard include bpf loader user tests selftests docs/examples)
C_FILES := $(shell find $(SOURCE_DIRS) -name '*.[ch]')
SCRIPTS = $(shell grep -rlE '^\#!.*\b(ba)?sh$$|^\# shellcheck shell' $(SOURCE_DIRS) $(wildcard .ci))

lint: lint-format lint-scripts lint-layers $(addprefix tidy/,$(filter %.c,$(C_FILES)))

lint-format:
	$(Q)clang-format --dry-run -Werror $(C_FILES)

lint-scripts:
	$(Q)shellcheck -x $(SCRIPTS)
	$(Q)$(PYTHON) -m flake8 $(SOURCE_DIRS)

# The library's hooks define libc's names, so it is checked apart from the programs.
lint-layers: all
	$(Q)$(PYTHON) -B tests/layers.py . $(filter-out $(O)/user/preload/%,$(call objects,loader user/* user/*/*))
	$(Q)$(PYTHON) -B tests/layers.py . $(patsubst %.c,$(O)/%.so.o,$(filter user/preload/%,$(PRELOAD_SOURCES)))

TIDY_FLAGS = -std=gnu11 $(WARNINGS) $(INCLUDES)
tidy/%.c: %.c $(GENERATED)
	$(call say,TIDY)
	$(Q)out=$$(clang-tidy --quiet $< -- $(TIDY_FLAGS) 2>&1) || { echo "$$out"; false; }

format:
	clang-format -i $(C_FILES)

-include $(shell find $(addprefix $(O)/,$(SOURCE_DIRS)) -name '*.d' 2>/dev/null)

# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#
#   make install, make uninstall [PREFIX=/usr/local] [DESTDIR=DIR]
#   make deb                     a Debian package, in the build directory

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)

# MODE:SOURCE:DIRECTORY. xroce finds the daemon and the library by their places relative to its own.
INSTALLED = 755:$(O)/xroce:bin \
	    755:$(O)/xroced:sbin \
	    644:$(O)/libxroce-preload.so:lib/xroce \
	    644:$(O)/xroce.bpf.o:lib/xroce \
	    644:$(O)/docs/man/xroce.1:share/man/man1 \
	    644:$(O)/docs/man/xroced.8:share/man/man8 \
	    644:user/dist/xroce.conf:lib/sysusers.d \
	    644:user/dist/xroce.bash:share/bash-completion/completions

installed_field = $(word $(1),$(subst :, ,$(2)))
installed_source = $(call installed_field,2,$(1))
installed_path = "$(DESTDIR)$(PREFIX)/$(call installed_field,3,$(1))/$(notdir $(installed_source))"

INSTALLED_UNIT = "$(DESTDIR)$(PREFIX)/lib/systemd/system/xroced.service"
INSTALLED_CONFIG = "$(DESTDIR)$(SYSCONFDIR)/default/xroce"
# bash-completion looks for a file that is named after the command.
INSTALLED_ALIAS = "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/xroced.bash"
INSTALLED_SSH = "$(DESTDIR)$(PREFIX)/bin/xroce-ssh"

define install_file
$(Q)install -D -m $(call installed_field,1,$(1)) $(installed_source) $(installed_path)

endef

.PHONY: install uninstall deb

install deb: $(foreach file,$(INSTALLED),$(call installed_source,$(file)))

# Neither target destroys a configuration that has been edited.
install:
	$(foreach file,$(INSTALLED),$(call install_file,$(file)))
	$(Q)ln -sf xroce.bash $(INSTALLED_ALIAS)
	$(Q)ln -sf xroce $(INSTALLED_SSH)
	$(Q)sed 's|@PREFIX@|$(PREFIX)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' user/dist/xroced.service.in | \
		install -D -m 644 /dev/stdin $(INSTALLED_UNIT)
	$(Q)test -e $(INSTALLED_CONFIG) || install -D -m 644 user/dist/xroce.default $(INSTALLED_CONFIG)

uninstall:
	$(Q)rm -f $(foreach file,$(INSTALLED),$(call installed_path,$(file))) \
		$(INSTALLED_ALIAS) $(INSTALLED_SSH) $(INSTALLED_UNIT)
	$(Q)test ! -d "$(DESTDIR)$(PREFIX)/lib/xroce" || rmdir "$(DESTDIR)$(PREFIX)/lib/xroce"
	$(Q)if cmp -s user/dist/xroce.default $(INSTALLED_CONFIG); then rm $(INSTALLED_CONFIG); \
	elif test -e $(INSTALLED_CONFIG); then echo Keeping $(INSTALLED_CONFIG), which was edited.; fi

deb:
	$(Q)rm -rf $(O)/deb
	$(Q)$(MAKE) --no-print-directory install DESTDIR=$(O)/deb/debian/xroce PREFIX=/usr SYSCONFDIR=/etc
	$(Q)user/dist/build-deb $(O)/deb $(VERSION)

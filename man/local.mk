# The man pages are made from the catalog and from docs/, so each fact stands once.
man_MANS = man/ephrun.1 man/ephrun.conf.5 man/ephrun-protocol.7 man/ephrund.8
CLEANFILES += $(man_MANS) man/commands.md
EXTRA_DIST += man/ephrun.md man/ephrund.md man/see-also.md man/to-roff.awk docs

TO_ROFF = $(MKDIR_P) man && LC_ALL=C $(AWK) -f $(srcdir)/man/to-roff.awk -v version=$(PACKAGE_VERSION)
TO_PAGE = $(srcdir)/man/see-also.md >$@.new && mv $@.new $@

$(man_MANS): man/to-roff.awk man/see-also.md

man/commands.md: src/cli/write-reference$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) man && src/cli/write-reference --command-line >$@.new && mv $@.new $@

man/ephrun.1: man/ephrun.md man/commands.md
	$(AM_V_GEN)$(TO_ROFF) -v title=ephrun -v section=1 \
		-v summary='run commands in private copies of a project, and merge their work' \
		$(srcdir)/man/ephrun.md man/commands.md $(TO_PAGE)

man/ephrun.conf.5: docs/settings.md
	$(AM_V_GEN)$(TO_ROFF) -v title=ephrun.conf -v section=5 -v summary='the settings of ephrun' \
		-v lead=DESCRIPTION $(srcdir)/docs/settings.md $(TO_PAGE)

man/ephrun-protocol.7: docs/protocol.md
	$(AM_V_GEN)$(TO_ROFF) -v title=ephrun-protocol -v section=7 -v summary="the socket of ephrun's supervisor" \
		-v lead=DESCRIPTION $(srcdir)/docs/protocol.md $(TO_PAGE)

man/ephrund.8: man/ephrund.md
	$(AM_V_GEN)$(TO_ROFF) -v title=ephrund -v section=8 -v summary="the supervisor of ephrun's sessions" \
		$(srcdir)/man/ephrund.md $(TO_PAGE)

.PHONY: install-manual uninstall-manual

PROFILES = $(srcdir)/src/supervisor/agent/profiles.conf

# All lands in one directory, so the links are changed to suit.
install-manual:
	$(MKDIR_P) '$(DESTDIR)$(docdir)'
	$(INSTALL_DATA) $(srcdir)/README.md $(srcdir)/docs/* $(PROFILES) '$(DESTDIR)$(docdir)'
	cd '$(DESTDIR)$(docdir)' && sed -i -e 's|](docs/|](|g; s|](\.\./src/supervisor/agent/|](|g' \
		-e 's|, \[Tests](tests/README.md)||' README.md agents.md mission-agents.md

uninstall-manual:
	for page in README.md $(srcdir)/docs/* $(PROFILES); do rm -f '$(DESTDIR)$(docdir)'/"$${page##*/}"; done

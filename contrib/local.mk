bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
dist_bashcompletion_DATA = contrib/completions/ephrun.bash
dist_zshcompletion_DATA = contrib/completions/_ephrun
dist_fishcompletion_DATA = contrib/completions/ephrun.fish

# AppArmor before 4.0 refuses the profile, so it is not put where that would load it.
apparmordir = $(pkgdatadir)/apparmor
dist_apparmor_DATA = contrib/apparmor/ephrun

skilldir = $(pkgdatadir)/skills/ephrun
dist_skill_DATA = contrib/skill/SKILL.md

EXTRA_DIST += contrib/debian
DISTCLEANFILES += $(PACKAGE)_*.deb

.PHONY: deb

# Packs what was built here. contrib/debian/rules says how to build a package from scratch.
deb: all
	rm -rf deb.new && $(MKDIR_P) deb.new/source
	cp -R $(srcdir)/contrib/debian deb.new/source && chmod -R u+w deb.new
	cd deb.new/source && env -u MAKEFLAGS -u MAKELEVEL EPHRUN_BUILD='$(abs_builddir)' \
		dpkg-buildpackage --build=binary --no-sign --no-check-builddeps
	mv deb.new/$(PACKAGE)_*.deb . && rm -rf deb.new

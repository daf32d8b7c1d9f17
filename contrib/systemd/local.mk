# systemd looks here under /usr, /usr/local and ~/.local alike.
systemduserunitdir = $(datadir)/systemd/user
dist_systemduserunit_DATA = contrib/systemd/ephrun.socket
EXTRA_DIST += contrib/systemd/ephrun.service.in

.PHONY: install-service uninstall-service

# The service is written while installing, since 'make install' may be given another prefix than configure was.
install-service:
	$(MKDIR_P) '$(DESTDIR)$(systemduserunitdir)'
	directory=$$(printf '%s\n' '$(bindir)' | sed 's/%/%%/g; s/[&|]/\\&/g') && \
		sed "s|[@]bindir@|$$directory|" $(srcdir)/contrib/systemd/ephrun.service.in \
		>'$(DESTDIR)$(systemduserunitdir)/ephrun.service'
	chmod 644 '$(DESTDIR)$(systemduserunitdir)/ephrun.service'

uninstall-service:
	rm -f '$(DESTDIR)$(systemduserunitdir)/ephrun.service'

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_builddir) \
	-DBINDIR='"$(bindir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(YAJL_CFLAGS) $(SECCOMP_CFLAGS) $(CAP_CFLAGS) $(NL_CFLAGS) $(SQLITE_CFLAGS) $(GIT2_CFLAGS) \
	$(MNL_CFLAGS) $(SODIUM_CFLAGS) $(ARCHIVE_CFLAGS) $(ZLIB_CFLAGS) $(SYSTEMD_CFLAGS) $(INIH_CFLAGS) $(CHECK_CFLAGS) \
	$(CURL_CFLAGS) $(MHD_CFLAGS) $(NATS_CFLAGS) $(PART_CPPFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wvla \
	-fstack-protector-strong -pthread $(WERROR_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
DISTCLEANFILES =
EXTRA_DIST =
UNIT_TESTS =

include src/base/local.mk
include src/catalog/local.mk
include src/client/local.mk
include mcp/local.mk
include mcp/e2b/local.mk
include mcp/sandbox/local.mk
include src/cli/local.mk
include src/cli/setup/local.mk
include runtime/local.mk
include runtime/image/local.mk
include netns/local.mk
include netns/gateway/local.mk
include overlay/local.mk
include overlay/export/local.mk
include overlay/merge/local.mk
include overlay/git/local.mk
include src/supervisor/local.mk
include src/supervisor/exec/local.mk
include src/supervisor/files/local.mk
include src/supervisor/journal/local.mk
include src/supervisor/usage/local.mk
include src/supervisor/manage/local.mk
include src/supervisor/network/local.mk
include src/supervisor/ports/local.mk
include src/supervisor/limits/local.mk
include src/supervisor/image/local.mk
include src/supervisor/agent/local.mk
include src/supervisor/queue/local.mk
include src/supervisor/repair/local.mk
include src/supervisor/provenance/local.mk
include src/supervisor/fork/local.mk
include src/supervisor/export/local.mk
include src/supervisor/git/local.mk
include src/supervisor/access/local.mk
if WITH_MISSIONS
include src/mission/local.mk
include src/mission/agents/local.mk
include src/mission/broker/local.mk
include src/mission/control/local.mk
include src/mission/directory/local.mk
include src/mission/library/local.mk
include src/mission/projects/local.mk
include src/mission/secrets/local.mk
endif
if WITH_HTTP
include src/http/local.mk
include src/http/access/local.mk
include src/http/console/local.mk
include src/http/events/local.mk
include src/http/mcp/local.mk
include src/http/reach/local.mk
include src/http/share/local.mk
include src/http/transfer/local.mk
include src/http/webhook/local.mk
endif
if WITH_FLEET
include src/fleet/box/local.mk
include src/fleet/driver/local.mk
include src/fleet/link/local.mk
include src/fleet/mirror/local.mk
include src/fleet/place/local.mk
include src/fleet/remote/local.mk
endif
include tests/fuzz/local.mk
include tests/local.mk
include contrib/local.mk
include contrib/systemd/local.mk
include man/local.mk

install-data-local: install-manual install-service
uninstall-local: uninstall-manual uninstall-service

# These directories are ours alone. One in which the user has put a file stays.
uninstall-hook:
	for directory in '$(DESTDIR)$(docdir)' '$(DESTDIR)$(pkgdatadir)' '$(DESTDIR)$(pkglibexecdir)'; do \
		test ! -d "$$directory" || find "$$directory" -type d -empty -delete; \
	done

# Whole directories are distributed, and running the tests may have left these in them.
dist-hook:
	chmod -R u+w '$(distdir)/tests'
	find '$(distdir)/tests' \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \) -prune -exec rm -rf {} +

ephrund_SOURCES += \
	src/supervisor/agent/agent.c src/supervisor/agent/agent.h \
	src/supervisor/agent/courier.c src/supervisor/agent/courier.h \
	src/supervisor/agent/facility.c \
	src/supervisor/agent/furnish.c src/supervisor/agent/furnish.h \
	src/supervisor/agent/login.c src/supervisor/agent/login.h \
	src/supervisor/agent/login_text.c src/supervisor/agent/login_text.h \
	src/supervisor/agent/place.c src/supervisor/agent/place.h \
	src/supervisor/agent/profile.c src/supervisor/agent/profile.h \
	src/supervisor/agent/program.c src/supervisor/agent/program.h \
	src/supervisor/agent/routes.c \
	src/supervisor/agent/ties.c src/supervisor/agent/ties.h \
	src/supervisor/agent/transcripts.c src/supervisor/agent/transcripts.h

nodist_ephrund_SOURCES = built_in_profiles.c
CLEANFILES += built_in_profiles.c
built_in_profiles.c: $(srcdir)/src/supervisor/agent/profiles.conf
	$(AM_V_GEN){ echo 'const unsigned char built_in_profiles[] = {'; \
		od -An -v -tu1 $(srcdir)/src/supervisor/agent/profiles.conf | sed 's/[0-9][0-9]*/&,/g'; echo '0 };'; } >$@.new && mv $@.new $@

EXTRA_DIST += src/supervisor/agent/profiles.conf

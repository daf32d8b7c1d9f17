ephrund_SOURCES += \
	src/http/share/config.c src/http/share/config.h \
	src/http/share/extension.c \
	src/http/share/process.c src/http/share/process.h \
	src/http/share/protocol.h \
	src/http/share/records.c src/http/share/records.h \
	src/http/share/routes.c src/http/share/routes.h \
	src/http/share/serving.c src/http/share/serving.h

pkglibexec_PROGRAMS += ephrun-share
ephrun_share_SOURCES = \
	netns/gateway/loop.c \
	src/http/share/router/main.c \
	src/http/share/router/message.c src/http/share/router/message.h \
	src/http/share/router/site.c src/http/share/router/site.h \
	src/http/share/router/visit.c src/http/share/router/visit.h
ephrun_share_LDADD = libnetns.a libbase.a $(SECCOMP_LIBS) $(CAP_LIBS)

sharingdir = $(pkgdatadir)/share
dist_sharing_DATA = contrib/share/edge.caddy contrib/share/relay.caddy contrib/share/sshd.conf \
	contrib/share/tmpfiles.conf
dist_sharing_SCRIPTS = contrib/share/ephrun-relay

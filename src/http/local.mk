ephrund_SOURCES += \
	src/http/extension.c \
	src/http/origin.c src/http/origin.h \
	src/http/plan.c src/http/plan.h \
	src/http/private_file.c src/http/private_file.h \
	src/http/process.c src/http/process.h \
	src/http/protocol.h \
	src/http/serve.c src/http/serve.h

pkglibexec_PROGRAMS += ephrun-httpd
ephrun_httpd_SOURCES = $(token_reader_sources) netns/confine_caller.c src/http/origin.c src/http/private_file.c \
	src/http/server/api.c src/http/server/api.h \
	src/http/server/ask.c src/http/server/ask.h \
	src/http/server/bearer.c src/http/server/bearer.h \
	src/http/server/describe.c src/http/server/describe.h \
	src/http/server/exchange.c src/http/server/exchange.h \
	src/http/server/flow.c src/http/server/flow.h \
	src/http/server/gate.c \
	src/http/server/linger.c src/http/server/linger.h \
	src/http/server/main.c \
	src/http/server/metrics.c \
	src/http/server/openapi.c \
	src/http/server/peer.c src/http/server/peer.h \
	src/http/server/rest.c \
	src/http/server/samples.c src/http/server/samples.h \
	src/http/server/server.h src/http/server/service.h \
	src/http/server/target.c src/http/server/target.h
ephrun_httpd_LDADD = $(MCP_LIBS) libclient.a libcatalog.a libbase.a \
	$(MHD_LIBS) $(SODIUM_LIBS) $(SYSTEMD_LIBS) $(SECCOMP_LIBS) $(CAP_LIBS) $(YAJL_LIBS)

EXTRA_DIST += docs/http.md

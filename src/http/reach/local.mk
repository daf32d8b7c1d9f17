ephrun_httpd_SOURCES += src/http/reach/protocol.h src/http/reach/service.c

pkglibexec_PROGRAMS += ephrun-reach
ephrun_reach_SOURCES = netns/confine_caller.c \
	src/http/reach/answer.c src/http/reach/answer.h \
	src/http/reach/follow.c src/http/reach/follow.h \
	src/http/reach/main.c \
	src/http/reach/server.c src/http/reach/server.h \
	src/http/reach/translate.c src/http/reach/translate.h
ephrun_reach_LDFLAGS = $(AM_LDFLAGS) -pthread
ephrun_reach_LDADD = libcatalog.a libbase.a $(CURL_LIBS) $(SECCOMP_LIBS) $(CAP_LIBS) $(YAJL_LIBS)

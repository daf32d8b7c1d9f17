ephrund_SOURCES += \
	src/http/webhook/extension.c \
	src/http/webhook/message.c src/http/webhook/message.h \
	src/http/webhook/operations.c src/http/webhook/operations.h \
	src/http/webhook/outbox.c src/http/webhook/outbox.h \
	src/http/webhook/poster.c src/http/webhook/poster.h src/http/webhook/protocol.h \
	src/http/webhook/sender.c src/http/webhook/sender.h

pkglibexec_PROGRAMS += ephrun-post
ephrun_post_SOURCES = src/http/webhook/post_main.c src/http/webhook/protocol.h \
	netns/confine_caller.c netns/confine_caller.h
ephrun_post_LDADD = libbase.a $(CURL_LIBS) $(SECCOMP_LIBS) $(CAP_LIBS) $(YAJL_LIBS)

EXTRA_DIST += docs/webhooks.md

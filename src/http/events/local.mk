ephrund_SOURCES += \
	src/http/events/feed.c src/http/events/feed.h \
	src/http/events/names.c src/http/events/names.h \
	src/http/events/op_feed.c

ephrun_httpd_SOURCES += \
	src/http/events/names.c src/http/events/names.h \
	src/http/events/page.c src/http/events/page.h \
	src/http/events/reader.c src/http/events/reader.h \
	src/http/events/service.c \
	src/http/events/stream.c src/http/events/stream.h

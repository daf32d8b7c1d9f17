ephrund_SOURCES += \
	src/http/events/feed.c src/http/events/feed.h \
	src/http/events/names.c src/http/events/names.h \
	src/http/events/op_feed.c

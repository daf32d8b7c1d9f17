ephrund_SOURCES += \
	src/mission/library/library.c src/mission/library/library.h

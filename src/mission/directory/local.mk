ephrund_SOURCES += \
	src/mission/directory/directory.c src/mission/directory/directory.h

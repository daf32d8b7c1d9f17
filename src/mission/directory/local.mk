ephrund_SOURCES += \
	src/mission/directory/directory.c src/mission/directory/directory.h \
	src/mission/directory/machine.c src/mission/directory/machine.h

ephrund_SOURCES += \
	src/mission/control/control.c src/mission/control/control.h

ephrund_SOURCES += \
	src/mission/broker/broker.c src/mission/broker/broker.h

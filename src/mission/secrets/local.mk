ephrund_SOURCES += \
	src/mission/secrets/secrets.c src/mission/secrets/secrets.h

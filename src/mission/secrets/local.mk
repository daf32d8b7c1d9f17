ephrund_SOURCES += \
	src/mission/secrets/key.c src/mission/secrets/key.h \
	src/mission/secrets/routes.c \
	src/mission/secrets/secrets.c src/mission/secrets/secrets.h \
	src/mission/secrets/store.c src/mission/secrets/store.h

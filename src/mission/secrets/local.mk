ephrund_SOURCES += \
	src/mission/secrets/facility.c \
	src/mission/secrets/given.c src/mission/secrets/given.h \
	src/mission/secrets/key.c src/mission/secrets/key.h \
	src/mission/secrets/routes.c \
	src/mission/secrets/seal.c src/mission/secrets/seal.h \
	src/mission/secrets/secrets.c src/mission/secrets/secrets.h \
	src/mission/secrets/ssh_agent.c src/mission/secrets/ssh_agent.h \
	src/mission/secrets/store.c src/mission/secrets/store.h

ephrund_SOURCES += \
	src/supervisor/files/head.c src/supervisor/files/head.h \
	src/supervisor/files/perform.c src/supervisor/files/perform.h \
	src/supervisor/files/routes.c

ephrund_SOURCES += \
	src/supervisor/exec/one_off.c \
	src/supervisor/exec/one_off.h \
	src/supervisor/exec/routes.c

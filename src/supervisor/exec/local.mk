ephrund_SOURCES += \
	src/supervisor/exec/routes.c

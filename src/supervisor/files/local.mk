ephrund_SOURCES += \
	src/supervisor/files/routes.c

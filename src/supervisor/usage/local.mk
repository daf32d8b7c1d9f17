ephrund_SOURCES += \
	src/supervisor/usage/routes.c

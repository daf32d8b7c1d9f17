ephrund_SOURCES += \
	src/supervisor/journal/routes.c

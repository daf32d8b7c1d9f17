ephrund_SOURCES += \
	src/supervisor/ports/facility.c \
	src/supervisor/ports/forwards.c src/supervisor/ports/forwards.h \
	src/supervisor/ports/proxy.c src/supervisor/ports/proxy.h \
	src/supervisor/ports/routes.c

ephrund_SOURCES += \
	src/supervisor/limits/ceilings.c \
	src/supervisor/limits/disk.c \
	src/supervisor/limits/facility.c \
	src/supervisor/limits/lifetime.c src/supervisor/limits/lifetime.h \
	src/supervisor/limits/limits.h \
	src/supervisor/limits/routes.c \
	src/supervisor/limits/state.h \
	src/supervisor/limits/tell.c

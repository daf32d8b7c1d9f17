ephrund_SOURCES += \
	src/supervisor/repair/automatic.c src/supervisor/repair/automatic.h \
	src/supervisor/repair/copies.c src/supervisor/repair/copies.h \
	src/supervisor/repair/host_paths.c src/supervisor/repair/host_paths.h \
	src/supervisor/repair/op_conflicts.c \
	src/supervisor/repair/op_discard.c

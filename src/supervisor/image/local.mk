ephrund_SOURCES += \
	src/supervisor/image/commit.c src/supervisor/image/commit.h \
	src/supervisor/image/facility.c \
	src/supervisor/image/nspawn_file.c src/supervisor/image/nspawn_file.h \
	src/supervisor/image/op_images.c src/supervisor/image/op_images.h \
	src/supervisor/image/root.h \
	src/supervisor/image/routes.c \
	src/supervisor/image/tree.c src/supervisor/image/tree.h

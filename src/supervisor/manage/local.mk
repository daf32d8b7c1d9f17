ephrund_SOURCES += \
	src/supervisor/manage/confine.c src/supervisor/manage/confine.h \
	src/supervisor/manage/handlers.h \
	src/supervisor/manage/head.c src/supervisor/manage/head.h \
	src/supervisor/manage/op_layers.c \
	src/supervisor/manage/op_sandboxes.c \
	src/supervisor/manage/routes.c

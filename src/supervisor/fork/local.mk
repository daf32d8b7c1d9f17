ephrund_SOURCES += \
	src/supervisor/fork/handlers.h \
	src/supervisor/fork/op_checkpoint.c \
	src/supervisor/fork/op_fork.c \
	src/supervisor/fork/routes.c \
	src/supervisor/fork/still.c src/supervisor/fork/still.h

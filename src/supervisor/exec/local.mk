ephrund_SOURCES += \
	src/supervisor/exec/answer.c src/supervisor/exec/answer.h \
	src/supervisor/exec/elsewhere.c src/supervisor/exec/elsewhere.h \
	src/supervisor/exec/grace.c src/supervisor/exec/grace.h \
	src/supervisor/exec/one_off.c src/supervisor/exec/one_off.h \
	src/supervisor/exec/operations.c src/supervisor/exec/operations.h \
	src/supervisor/exec/running.c src/supervisor/exec/running.h \
	src/supervisor/exec/shell.c src/supervisor/exec/shell.h \
	src/supervisor/exec/streams.c src/supervisor/exec/streams.h \
	src/supervisor/exec/transcript.c src/supervisor/exec/transcript.h \
	src/supervisor/exec/routes.c

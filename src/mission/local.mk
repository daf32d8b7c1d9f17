ephrund_SOURCES += \
	src/mission/charter.c src/mission/charter.h \
	src/mission/describe.c src/mission/describe.h \
	src/mission/events.c src/mission/events.h \
	src/mission/extension.c \
	src/mission/missions.c src/mission/missions.h \
	src/mission/op_start.c \
	src/mission/op_steer.c \
	src/mission/op_watch.c \
	src/mission/operations.h \
	src/mission/record.c src/mission/record.h \
	src/mission/runner.c src/mission/runner.h \
	src/mission/schedule.c src/mission/schedule.h \
	src/mission/step_deliver.c \
	src/mission/step_follow.c \
	src/mission/step_start.c \
	src/mission/tail.c src/mission/tail.h \
	src/mission/variables.c src/mission/variables.h \
	src/mission/verdict.c src/mission/verdict.h

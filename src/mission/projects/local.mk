ephrund_SOURCES += \
	src/mission/projects/acceptance.c src/mission/projects/acceptance.h \
	src/mission/projects/admission.c \
	src/mission/projects/board.c src/mission/projects/board.h \
	src/mission/projects/decision.c src/mission/projects/decision.h \
	src/mission/projects/op_grant.c \
	src/mission/projects/op_plan.c \
	src/mission/projects/op_project.c \
	src/mission/projects/op_tasks.c \
	src/mission/projects/operations.h \
	src/mission/projects/project.c src/mission/projects/project.h \
	src/mission/projects/projects.h \
	src/mission/projects/publishes.c \
	src/mission/projects/room.h \
	src/mission/projects/survey.c \
	src/mission/projects/track.c src/mission/projects/track.h \
	src/mission/projects/verifier.c

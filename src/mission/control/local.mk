ephrund_SOURCES += \
	src/mission/control/control.h \
	src/mission/control/controller.c src/mission/control/controller.h \
	src/mission/control/conversation.c src/mission/control/conversation.h \
	src/mission/control/dispatcher.c \
	src/mission/control/news.c \
	src/mission/control/op_controller.c \
	src/mission/control/op_conversation.c \
	src/mission/control/operations.h \
	src/mission/control/reach.c \
	src/mission/control/run.c src/mission/control/run.h \
	src/mission/control/run_command.c \
	src/mission/control/run_mission.c \
	src/mission/control/timing.c src/mission/control/timing.h \
	src/mission/control/trailer.c src/mission/control/trailer.h

UNIT_TESTS += tests/unit/control_test
tests_unit_control_test_SOURCES = tests/unit/control_test.c src/mission/control/timing.c src/mission/control/trailer.c
tests_unit_control_test_LDADD = libbase.a $(YAJL_LIBS) $(CHECK_LIBS)

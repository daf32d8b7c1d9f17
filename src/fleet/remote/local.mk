ephrund_SOURCES += \
	src/fleet/remote/asking.c src/fleet/remote/asking.h \
	src/fleet/remote/conduit.c src/fleet/remote/conduit.h \
	src/fleet/remote/crossing.c src/fleet/remote/crossing.h \
	src/fleet/remote/dispatches.c src/fleet/remote/dispatches.h \
	src/fleet/remote/errand.c src/fleet/remote/errand.h \
	src/fleet/remote/extension.c \
	src/fleet/remote/facility.c src/fleet/remote/facility.h \
	src/fleet/remote/line.c src/fleet/remote/line.h \
	src/fleet/remote/mission_home.c src/fleet/remote/mission_home.h \
	src/fleet/remote/news.c src/fleet/remote/news.h \
	src/fleet/remote/order.c src/fleet/remote/order.h \
	src/fleet/remote/owner.c src/fleet/remote/owner.h \
	src/fleet/remote/post.c src/fleet/remote/post.h \
	src/fleet/remote/pump.c src/fleet/remote/pump.h \
	src/fleet/remote/satchel.c src/fleet/remote/satchel.h \
	src/fleet/remote/standin.c src/fleet/remote/standin.h \
	src/fleet/remote/tether.c src/fleet/remote/tether.h \
	src/fleet/remote/threads.c src/fleet/remote/threads.h \
	src/fleet/remote/worker.c src/fleet/remote/worker.h \
	src/fleet/remote/protocol.h

UNIT_TESTS += tests/unit/satchel_test
tests_unit_satchel_test_SOURCES = tests/unit/satchel_test.c src/fleet/remote/satchel.c
tests_unit_satchel_test_LDADD = $(BASE_TEST_LIBS)

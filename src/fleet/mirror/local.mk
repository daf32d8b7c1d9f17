ephrund_SOURCES += \
	src/fleet/mirror/bond.c src/fleet/mirror/bond.h \
	src/fleet/mirror/cache.c src/fleet/mirror/cache.h \
	src/fleet/mirror/chunks.c src/fleet/mirror/chunks.h \
	src/fleet/mirror/digest.c src/fleet/mirror/digest.h \
	src/fleet/mirror/entry.c src/fleet/mirror/entry.h \
	src/fleet/mirror/extension.c \
	src/fleet/mirror/fetch.c \
	src/fleet/mirror/give.c src/fleet/mirror/give.h \
	src/fleet/mirror/image.c src/fleet/mirror/image.h \
	src/fleet/mirror/memo.c src/fleet/mirror/memo.h \
	src/fleet/mirror/mirror.h \
	src/fleet/mirror/open.c \
	src/fleet/mirror/owner.h \
	src/fleet/mirror/plant.c src/fleet/mirror/plant.h \
	src/fleet/mirror/recover.c \
	src/fleet/mirror/release.c \
	src/fleet/mirror/send.c \
	src/fleet/mirror/stock.c src/fleet/mirror/stock.h \
	src/fleet/mirror/take.c src/fleet/mirror/take.h \
	src/fleet/mirror/wire.c src/fleet/mirror/wire.h \
	src/fleet/mirror/worker.c src/fleet/mirror/worker.h \
	src/fleet/mirror/worker_edit.c \
	src/fleet/mirror/worker_open.c

UNIT_TESTS += tests/unit/mirror_test
tests_unit_mirror_test_SOURCES = tests/unit/mirror_test.c src/fleet/mirror/chunks.c src/fleet/mirror/digest.c \
	src/fleet/mirror/entry.c src/fleet/mirror/give.c src/fleet/mirror/memo.c src/fleet/mirror/stock.c \
	src/fleet/mirror/wire.c src/supervisor/jobs.c
tests_unit_mirror_test_LDADD = $(tests_unit_stack_test_LDADD)

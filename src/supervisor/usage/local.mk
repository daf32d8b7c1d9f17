ephrund_SOURCES += \
	src/supervisor/usage/activity.c src/supervisor/usage/activity.h \
	src/supervisor/usage/budget.c src/supervisor/usage/budget.h \
	src/supervisor/usage/handlers.h \
	src/supervisor/usage/meter.c src/supervisor/usage/meter.h \
	src/supervisor/usage/op_picture.c \
	src/supervisor/usage/op_resources.c \
	src/supervisor/usage/routes.c \
	src/supervisor/usage/series.c src/supervisor/usage/series.h

UNIT_TESTS += tests/unit/series_test
tests_unit_series_test_SOURCES = tests/unit/series_test.c src/supervisor/usage/series.c
tests_unit_series_test_LDADD = $(BASE_TEST_LIBS)

RANKING_SOURCES = \
	src/fleet/node.c src/fleet/node.h \
	src/fleet/place/rank.c src/fleet/place/rank.h

ephrund_SOURCES += $(RANKING_SOURCES) \
	src/fleet/place/candidates.c src/fleet/place/candidates.h \
	src/fleet/place/census.c src/fleet/place/census.h \
	src/fleet/place/extension.c \
	src/fleet/place/policy.c src/fleet/place/policy.h \
	src/fleet/place/quota.c src/fleet/place/quota.h \
	src/fleet/place/risk.c src/fleet/place/risk.h \
	src/fleet/place/site.c src/fleet/place/site.h

UNIT_TESTS += tests/unit/place_test
tests_unit_place_test_SOURCES = tests/unit/place_test.c $(RANKING_SOURCES) src/fleet/place/risk.c src/supervisor/terms.c
tests_unit_place_test_LDADD = $(BASE_TEST_LIBS)

noinst_PROGRAMS += tests/bench/placement
tests_bench_placement_SOURCES = tests/bench/placement.c $(RANKING_SOURCES) src/supervisor/terms.c
tests_bench_placement_LDADD = libbase.a $(YAJL_LIBS)

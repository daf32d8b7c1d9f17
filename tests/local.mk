# Each part adds its own Check programs to UNIT_TESTS, in its local.mk.
UNIT_TESTS += \
	tests/unit/buffer_test \
	tests/unit/catalog_test \
	tests/unit/error_test \
	tests/unit/file_test \
	tests/unit/instance_test \
	tests/unit/json_test \
	tests/unit/path_test \
	tests/unit/socket_test \
	tests/unit/text_test

BASE_TEST_LIBS = libbase.a $(YAJL_LIBS) $(CHECK_LIBS)
tests_unit_buffer_test_LDADD = $(BASE_TEST_LIBS)
tests_unit_catalog_test_LDADD = libcatalog.a $(BASE_TEST_LIBS)
tests_unit_error_test_LDADD = $(BASE_TEST_LIBS)
tests_unit_file_test_LDADD = $(BASE_TEST_LIBS) $(SECCOMP_LIBS)
tests_unit_instance_test_LDADD = $(BASE_TEST_LIBS)
tests_unit_json_test_LDADD = $(BASE_TEST_LIBS)
tests_unit_path_test_LDADD = $(BASE_TEST_LIBS)
tests_unit_socket_test_LDADD = $(BASE_TEST_LIBS)
tests_unit_text_test_LDADD = $(BASE_TEST_LIBS)

if HAVE_CHECK
check_PROGRAMS += $(UNIT_TESTS)
endif

EXTRA_DIST += \
	.ci/run .clang-format .clang-tidy quickstart \
	tests/README.md tests/agents tests/bare.py tests/bench tests/console tests/debian tests/e2e tests/faults tests/guest.py tests/harness.py \
	tests/fleet tests/fuzz tests/http tests/lint tests/machine.py tests/mcp tests/property tests/replay tests/vm \
	tests/package.json tests/package-lock.json tests/run tests/unit/unit.h

.PHONY: test-programs list-unit-tests check-faults

test-programs: all
	@$(MAKE) $(AM_MAKEFLAGS) $(UNIT_TESTS)

list-unit-tests:
	@echo $(UNIT_TESTS)

# ONLY=PATTERN picks tests by name.
check-local:
if HAVE_CHECK
	python3 -B $(srcdir)/tests/run -k '$(ONLY)' .
else
	@echo "the tests need the Check library: install it and configure again" >&2; exit 1
endif

# The long form of every fault test, on a build of its own that has the fault points. SEED=N makes other choices.
check-faults:
	$(MKDIR_P) with-faults
	cd with-faults && { test -e Makefile || $(abs_srcdir)/configure --enable-fault-points; }
	$(MAKE) $(AM_MAKEFLAGS) -C with-faults all
	python3 -B $(srcdir)/tests/faults/run with-faults --long --seed $${SEED:-1}

distclean-local:
	rm -rf with-faults

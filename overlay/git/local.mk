noinst_LIBRARIES += libgitstate.a
libgitstate_a_SOURCES = \
	overlay/git/blob.c overlay/git/blob.h \
	overlay/git/command.c overlay/git/command.h \
	overlay/git/config.c overlay/git/config.h \
	overlay/git/git_layer.c overlay/git/git_layer.h \
	overlay/git/git_session.c overlay/git/git_session.h \
	overlay/git/git_settings.c overlay/git/git_settings.h \
	overlay/git/git_state.c overlay/git/git_state.h \
	overlay/git/ignore.c overlay/git/ignore.h \
	overlay/git/index.c overlay/git/index.h \
	overlay/git/listing.c overlay/git/listing.h \
	overlay/git/location.c overlay/git/location.h \
	overlay/git/manifest.c overlay/git/manifest.h \
	overlay/git/marks.h \
	overlay/git/own_branch.c overlay/git/own_branch.h \
	overlay/git/own_layer.c overlay/git/own_layer.h \
	overlay/git/own_scripts.c overlay/git/own_scripts.h \
	overlay/git/plan.c overlay/git/plan.h \
	overlay/git/pool.c overlay/git/pool.h \
	overlay/git/refs.c overlay/git/refs.h \
	overlay/git/secrets.c overlay/git/secrets.h \
	overlay/git/state_internal.h \
	overlay/git/traces.c overlay/git/traces.h

GITSTATE_TEST_LIBS = libgitstate.a libtree.a libbase.a $(GIT2_LIBS) $(SODIUM_LIBS) $(CHECK_LIBS)
EXTRA_DIST += tests/unit/git_fixture.h

UNIT_TESTS += tests/unit/git_layer_test
tests_unit_git_layer_test_LDADD = $(GITSTATE_TEST_LIBS)

UNIT_TESTS += tests/unit/git_session_test
tests_unit_git_session_test_LDADD = $(GITSTATE_TEST_LIBS)

UNIT_TESTS += tests/unit/git_settings_test
tests_unit_git_settings_test_LDADD = $(GITSTATE_TEST_LIBS)

UNIT_TESTS += tests/unit/git_state_test
tests_unit_git_state_test_LDADD = $(GITSTATE_TEST_LIBS)

UNIT_TESTS += tests/unit/ignore_test
tests_unit_ignore_test_LDADD = $(GITSTATE_TEST_LIBS)

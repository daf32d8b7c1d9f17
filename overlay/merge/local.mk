noinst_LIBRARIES += libmerge.a
libmerge_a_SOURCES = \
	overlay/merge/align.c overlay/merge/align.h \
	overlay/merge/attributes.c overlay/merge/attributes.h \
	overlay/merge/content.c overlay/merge/content.h \
	overlay/merge/files.c overlay/merge/files.h \
	overlay/merge/likeness.c overlay/merge/likeness.h \
	overlay/merge/lines.c overlay/merge/lines.h \
	overlay/merge/merge.c overlay/merge/merge.h \
	overlay/merge/moves.c overlay/merge/moves.h \
	overlay/merge/patch.c overlay/merge/patch.h \
	overlay/merge/renames.c overlay/merge/renames.h \
	overlay/merge/table.c overlay/merge/table.h

MERGE_TEST_LIBS = libmerge.a libtree.a libbase.a $(GIT2_LIBS) $(SODIUM_LIBS) $(CHECK_LIBS)
UNIT_TESTS += tests/unit/merge_test tests/unit/merge_random_test tests/unit/patch_test
tests_unit_merge_test_SOURCES = tests/unit/merge_test.c tests/unit/merge_fixture.h
tests_unit_merge_test_LDADD = $(MERGE_TEST_LIBS)
tests_unit_merge_random_test_SOURCES = tests/unit/merge_random_test.c tests/unit/merge_fixture.h
tests_unit_merge_random_test_LDADD = $(MERGE_TEST_LIBS)
tests_unit_patch_test_SOURCES = tests/unit/patch_test.c tests/unit/merge_fixture.h
tests_unit_patch_test_LDADD = $(MERGE_TEST_LIBS)

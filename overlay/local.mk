noinst_LIBRARIES += libtree.a
libtree_a_SOURCES = \
	overlay/inflation.c overlay/inflation.h \
	overlay/change.c overlay/change.h \
	overlay/git/glob.c overlay/git/glob.h \
	overlay/tree.c overlay/tree.h \
	overlay/version.c overlay/version.h

noinst_LIBRARIES += libstack.a
libstack_a_SOURCES = \
	overlay/apply.c overlay/apply.h \
	overlay/apply_finish.c overlay/apply_finish.h \
	overlay/batch.c overlay/batch.h \
	overlay/blame.c overlay/blame.h \
	overlay/branch.c overlay/branch.h \
	overlay/capture.c overlay/capture.h \
	overlay/checkout.c overlay/checkout.h \
	overlay/choice.c overlay/choice.h \
	overlay/collect.c overlay/collect.h \
	overlay/crew.c overlay/crew.h \
	overlay/db.c overlay/db.h \
	overlay/db_inspect.c overlay/db_inspect.h \
	overlay/delivery.c overlay/delivery.h \
	overlay/durable.c overlay/durable.h \
	overlay/events.c overlay/events.h \
	overlay/fork/checkpoint.c overlay/fork/checkpoint.h \
	overlay/fork/lineage.c overlay/fork/lineage.h \
	overlay/fork/pile.c overlay/fork/pile.h \
	overlay/fork/seal.c overlay/fork/seal.h \
	overlay/history.c overlay/history.h \
	overlay/intake.c overlay/intake.h \
	overlay/last_update.c overlay/last_update.h \
	overlay/layer.c overlay/layer.h \
	overlay/linking.c overlay/linking.h \
	overlay/marked.c overlay/marked.h \
	overlay/numbers.c overlay/numbers.h \
	overlay/outward_links.c overlay/outward_links.h \
	overlay/overlap.c overlay/overlap.h \
	overlay/past.c overlay/past.h \
	overlay/pin.c overlay/pin.h \
	overlay/policy.c overlay/policy.h \
	overlay/provisional.c overlay/provisional.h \
	overlay/publish.c overlay/publish.h \
	overlay/reserve.c overlay/reserve.h \
	overlay/resolution.h \
	overlay/retention.c overlay/retention.h \
	overlay/resnap.c overlay/resnap.h \
	overlay/revert.c overlay/revert.h \
	overlay/rewrite.c overlay/rewrite.h \
	overlay/rules.c overlay/rules.h \
	overlay/saved.c overlay/saved.h \
	overlay/scan.c overlay/scan.h \
	overlay/schema.c overlay/schema.h \
	overlay/sides.c overlay/sides.h \
	overlay/slim.c overlay/slim.h \
	overlay/squash.c overlay/squash.h \
	overlay/stack.c overlay/stack.h \
	overlay/stamp.c overlay/stamp.h \
	overlay/sync.c overlay/sync.h \
	overlay/sync_git.c overlay/sync_git.h \
	overlay/unapplied.c overlay/unapplied.h \
	overlay/undo.c overlay/undo.h \
	overlay/units/kinds.c overlay/units/kinds.h \
	overlay/units/ledger.c overlay/units/ledger.h \
	overlay/units/offer.c overlay/units/offer.h \
	overlay/units/refresh.c overlay/units/refresh.h \
	overlay/units/takeover.c overlay/units/takeover.h \
	overlay/units/units.c overlay/units/units.h \
	overlay/unresolved.c overlay/unresolved.h \
	overlay/update.c overlay/update.h \
	overlay/update_abort.c overlay/update_abort.h \
	overlay/verify/content.c \
	overlay/verify/findings.c overlay/verify/findings.h \
	overlay/verify/strays.c overlay/verify/strays.h \
	overlay/verify/verify.c overlay/verify/verify.h \
	overlay/warm.c overlay/warm.h \
	overlay/written.h \
	overlay/watcher.c overlay/watcher.h \
	overlay/workspace.c overlay/workspace.h

UNIT_TESTS += tests/unit/stack_test
tests_unit_stack_test_SOURCES = tests/unit/stack_test.c tests/unit/stack_fixture.h
tests_unit_stack_test_LDADD = libstack.a libgitstate.a libmerge.a libtree.a libbase.a \
	$(SQLITE_LIBS) $(GIT2_LIBS) $(SODIUM_LIBS) $(CHECK_LIBS)

UNIT_TESTS += tests/unit/flat_test
tests_unit_flat_test_SOURCES = tests/unit/flat_test.c tests/unit/stack_fixture.h
tests_unit_flat_test_LDADD = $(tests_unit_stack_test_LDADD)
tests_unit_flat_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=tree_find -Wl,--wrap=list_directory

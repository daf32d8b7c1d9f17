/* The stack by itself: sync, squash, collection, and an apply that is cut short. */
#include "overlay/delivery.h"
#include "overlay/retention.h"
#include "overlay/squash.h"
#include "overlay/update.h"
#include "tests/unit/stack_fixture.h"

START_TEST(sync_follows_every_kind_of_edit)
{
	unit_shell("mkdir -p checkout/d/e && cd checkout && printf 1 >a && printf 2 >d/e/b && printf 3 >f");
	stack_enter();
	sync_now();
	assert_head("a=1 d/ d/e/ d/e/b=2 f=3 ");
	unit_shell("cd checkout && mv d moved && rm f && mkdir f && printf 4 >f/g && ln -s a link && mkfifo fifo");
	sync_now();
	assert_head("a=1 f/ f/g=4 link=a moved/ moved/e/ moved/e/b=2 ");
	unit_shell("cd checkout && printf 5 >moved/e/b && rm -r f && printf 6 >f");
	sync_now();
	assert_head("a=1 f=6 link=a moved/ moved/e/ moved/e/b=5 ");
	ck_assert_int_eq(stack->state.revision, 3);
	stack_leave();
}
END_TEST

START_TEST(an_edit_that_keeps_size_and_mtime_is_found_by_a_new_supervisor)
{
	unit_shell("mkdir checkout && printf 1 >checkout/a && touch -d 1985-10-26 checkout/a");
	stack_enter();
	sync_now();
	stack_enter();
	unit_shell("printf 2 >checkout/a && touch -d 1985-10-26 checkout/a");
	sync_now();
	assert_head("a=2 ");
	stack_leave();
}
END_TEST

START_TEST(a_new_time_alone_makes_no_revision)
{
	unit_shell("mkdir checkout && printf 1 >checkout/a");
	stack_enter();
	sync_now();
	unit_shell("touch -d @1000000000 checkout/a");
	sync_now();
	_cleanup_free_ char *head = describe_layers(&stack->state.head, true);
	ck_assert_ptr_nonnull(strstr(head, ",1000000000.0"));
	ck_assert_int_eq(stack->state.revision, 1);
	stack_leave();
}
END_TEST

START_TEST(apply_finds_a_write_that_inotify_does_not_report)
{
	_cleanup_(apply_result_clear) ApplyResult result = { 0 };

	unit_shell("mkdir checkout && echo old >checkout/a && ln checkout/a outside");
	stack_enter();
	publish_writing("echo session >a");
	unit_shell("echo user >outside");
	ck_assert_int_lt(apply_head(stack, checkout, &(ApplyOptions){ 0 }, &caller, &result, &error), 0);
	ck_assert_int_eq(error.code, ERROR_CONFLICT);
	unit_shell("test \"$(cat checkout/a)\" = user");
	apply_result_clear(&result);
	stack_leave();
}
END_TEST

START_TEST(a_git_directory_under_another_name_stays_out)
{
	unit_shell("git init -q --separate-git-dir=moved checkout && mv moved checkout/.bare && cd checkout &&"
		   "echo 'gitdir: .bare' >.git && printf 1 >a");
	stack_enter();
	sync_now();
	assert_head("a=1 ");
	stack_leave();
}
END_TEST

static void edit_at_random(unsigned *seed)
{
	static const char *const scripts[] = {
		"rm -rf $p", "rm -rf $p; mkdir $p", "rm -rf $p; echo $$ >$p", "chmod 750 $p", "touch $p",
	};
	char path[8] = "a/a/a";

	for (size_t i = 0; i < 3; i++)
		path[i * 2] = (char)('a' + rand_r(seed) % 2);
	path[1 + 2 * (rand_r(seed) % 3)] = '\0';
	_cleanup_free_ char *full = xasprintf("cd checkout; p=%s; { mkdir -p $(dirname $p) && %s; } 2>/dev/null; true",
					      path, scripts[rand_r(seed) % ARRAY_SIZE(scripts)]);
	unit_shell(full);
}

START_TEST(squashing_any_number_of_layers_changes_nothing)
{
	unsigned seed = 1;

	unit_shell("mkdir -p checkout/a/a checkout/b/b && touch checkout/a/a/a checkout/b/b/b");
	stack_enter();
	while (stack->state.head.count < 24) {
		edit_at_random(&seed);
		sync_now();
	}
	const LayerList layers = stack->state.head;
	_cleanup_free_ char *wanted = describe_layers(&layers, true);
	for (size_t count = 2; count <= layers.count; count++) {
		LayerList squashed = layers;
		LayerId id;

		assert_ok(squash_write(stack, &layers, count, &id, &error), error);
		squash_replace(&squashed, &layers, count, id);
		ck_assert_uint_le(squashed.count, layers.count - count + 1);
		_cleanup_free_ char *got = describe_layers(&squashed, true);
		ck_assert_str_eq(got, wanted);
	}
	stack_leave();
}
END_TEST

START_TEST(a_squash_of_small_layers_leaves_the_snapshot_alone)
{
	size_t count;

	unit_shell("mkdir checkout && cd checkout && touch $(seq 300)");
	stack_enter();
	for (int i = 0; i < 12; i++)
		publish_writing("echo $$ >>new");
	assert_ok(squash_plan(stack, &stack->state.head, &count, &error), error);
	ck_assert_uint_ge(count, 9);
	ck_assert_uint_lt(count, stack->state.head.count);
	stack_leave();
}
END_TEST

START_TEST(collection_spares_what_a_session_has_mounted)
{
	_cleanup_(collected_clear) Collected collected = { 0 };
	_cleanup_(collector_clear) Collector collector = { 0 };
	const Retention retention = { .policy = &policy, .closed_before_ms = INT64_MAX };
	LayerId id;

	unit_shell("mkdir checkout && printf old >checkout/a");
	stack_enter();
	Workspace workspace = session_writing("true");
	unit_shell("printf new >checkout/a && mkdir store/layers/999 store/sessions/999");
	stack->last_layer = 999;
	sync_now();
	const LayerList layers = stack->state.head;
	assert_ok(squash_write(stack, &layers, 2, &id, &error), error);
	assert_ok(squash_commit(stack, &layers, 2, id, &error), error);
	ck_assert_int_eq(retention_review(&collector, stack, &retention, &collected, &error), 1);
	assert_ok(collect_garbage(&collector, stack, &(WorkspaceList){ 0 }, &collected, &error), error);
	/* What it has mounted, what the sync replaced, and the squashed head. */
	unit_shell("test \"$(echo $(ls store/layers) $(ls store/sessions))\" = '1 1001 1002 1'");
	_cleanup_free_ char *mounted = describe_layers(&workspace.mounted, false);
	ck_assert_str_eq(mounted, "a=old ");
	assert_head("a=new ");
	stack_leave();
}
END_TEST

/* Goes as far as an apply does before it moves any file, and then forgets all that is not on the disk. */
static void crash_in_apply(bool ready)
{
	ApplyResult plan = { 0 };

	unit_shell("mkdir checkout && cd checkout && seq 9 >a && echo b >b && echo gone >gone");
	stack_enter();
	publish_writing("seq 9 | sed 1s/1/one/ >a; echo B >b; mkdir d; echo new >d/new; mknod gone c 0 0");
	assert_ok(apply_head(stack, checkout, &(ApplyOptions){ .dry_run = true }, &caller, &plan, &error), error);
	assert_ok(delivery_stage(stack, DELIVERY_TO_CHECKOUT, checkout->fd, &plan.written.changes, NULL, &error),
		  error);
	if (ready)
		assert_ok(delivery_mark_ready(stack, DELIVERY_TO_CHECKOUT, &error), error);
	apply_result_clear(&plan);
	stack_enter();
}

START_TEST(an_apply_that_was_not_ready_leaves_no_trace)
{
	crash_in_apply(false);
	sync_now();
	unit_shell("cd checkout && test \"$(echo $(ls -A) $(cat b))\" = 'a b gone b'");
	ck_assert(stack_has_unapplied(stack));
	stack_leave();
}
END_TEST

START_TEST(an_apply_that_was_half_done_is_finished)
{
	crash_in_apply(true);
	unit_shell("cd checkout && rm gone && mv .ephrun-*-1 b");
	sync_now();
	unit_shell("cd checkout && test \"$(echo $(ls -A) $(head -1 a) $(cat b d/new))\" = 'a b d one B new'");
	ck_assert(!stack_has_unapplied(stack));
	stack_leave();
}
END_TEST

START_TEST(an_edit_made_after_the_crash_is_merged_not_overwritten)
{
	ApplyResult result = { 0 };

	crash_in_apply(true);
	unit_shell("sed -i 9s/9/nine/ checkout/a");
	assert_ok(apply_head(stack, checkout, &(ApplyOptions){ 0 }, &caller, &result, &error), error);
	unit_shell("cd checkout && test \"$(echo $(ls -A) $(sed -n '1p; 9p' a))\" = 'a b d one nine'");
	apply_result_clear(&result);
	stack_leave();
}
END_TEST

START_TEST(staged_files_that_are_tidied_away_after_a_crash_are_written_again)
{
	ApplyResult result = { 0 };

	crash_in_apply(true);
	unit_shell("cd checkout && mv .ephrun-*-1 b && rm .ephrun-*");
	assert_ok(apply_head(stack, checkout, &(ApplyOptions){ 0 }, &caller, &result, &error), error);
	unit_shell("cd checkout && test \"$(echo $(ls -A) $(head -1 a) $(cat b d/new))\" = 'a b d one B new'");
	apply_result_clear(&result);
	stack_leave();
}
END_TEST

START_TEST(a_path_that_an_interrupted_update_missed_stops_a_publish)
{
	Capture capture = { 0 };
	Publish publish = { 0 };
	ChangeSet plan = { 0 };
	Buffer content = { 0 };

	unit_shell("mkdir checkout");
	stack_enter();
	Workspace workspace = session_writing("echo own >a");
	_cleanup_(written_clear) Written written = { 0 };
	int upper = workspace_open_written(stack, &workspace, &written, &error) < 0 ? -1 : written.items[0];
	assert_ok(capture_workspace(stack, &workspace, &(CaptureOptions){ 0 }, &caller, &capture, &error), error);
	buffer_append_text(&content, "merged\n");
	changes_add(&plan, "a", &capture.changes.items[0].after, NULL)->after =
		version_from_content(VERSION_FILE, 0644, &content);
	assert_ok(delivery_stage(stack, workspace.id, upper, &plan, NULL, &error), error);
	assert_ok(delivery_mark_ready(stack, workspace.id, &error), error);
	unit_shell("echo later >>store/sessions/1/upper/a");
	assert_ok(update_finish(stack, &workspace, upper, &caller, &error), error);
	ck_assert_int_lt(publish_prepare(stack, &workspace, &(PublishOptions){ 0 }, &caller, &publish, &error), 0);
	ck_assert_uint_eq(publish.conflicts.count, 1);
	ck_assert_int_eq(publish.conflicts.items[0].kind, CONFLICT_INTERRUPTED);
	unit_shell("cd store/sessions/1/upper && test \"$(echo $(cat a a~head))\" = 'own later merged'");
	publish_clear(&publish);
	changes_clear(&plan);
	capture_clear(&capture);
	stack_leave();
}
END_TEST

UNIT_MAIN("stack", staged_files_that_are_tidied_away_after_a_crash_are_written_again,
	  a_path_that_an_interrupted_update_missed_stops_a_publish, sync_follows_every_kind_of_edit,
	  an_edit_that_keeps_size_and_mtime_is_found_by_a_new_supervisor, a_new_time_alone_makes_no_revision,
	  apply_finds_a_write_that_inotify_does_not_report, a_git_directory_under_another_name_stays_out,
	  squashing_any_number_of_layers_changes_nothing, a_squash_of_small_layers_leaves_the_snapshot_alone,
	  collection_spares_what_a_session_has_mounted, an_apply_that_was_not_ready_leaves_no_trace,
	  an_apply_that_was_half_done_is_finished, an_edit_made_after_the_crash_is_merged_not_overwritten)

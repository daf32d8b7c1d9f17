/*
 * The work of a publish, a sync and a collection is counted in a young sandbox, and again once it has thousands of
 * revisions, closed sessions and unapplied paths: steps of SQLite's machine, look-ups in trees, and names listed.
 */
#include <sqlite3.h>

#include "overlay/retention.h"
#include "overlay/squash.h"
#include "overlay/unapplied.h"
#include "src/base/file.h"
#include "tests/unit/stack_fixture.h"

#define AGE "2000"
/* Far below what one step for each thing of that many would add. */
#define LEEWAY 400

static Collector collector;
static _Atomic int64_t work;

/* The linker's --wrap puts these in between. */
int real_tree_find(Tree *tree, const char *path, Version *version, Error *failure) __asm__("__real_tree_find");
int counted_tree_find(Tree *tree, const char *path, Version *version, Error *failure) __asm__("__wrap_tree_find");
int real_list_directory(int directory, StringList *names) __asm__("__real_list_directory");
int counted_list_directory(int directory, StringList *names) __asm__("__wrap_list_directory");

int counted_tree_find(Tree *tree, const char *path, Version *version, Error *failure)
{
	work++;
	return real_tree_find(tree, path, version, failure);
}

int counted_list_directory(int directory, StringList *names)
{
	int result = real_list_directory(directory, names);

	work += (int64_t)names->count;
	return result;
}

static int count_step(_unused_ void *context)
{
	work++;
	return 0;
}

static int count_steps(sqlite3 *handle, _unused_ char **message, _unused_ const void *routines)
{
	sqlite3_progress_handler(handle, 1, count_step, NULL);
	return SQLITE_OK;
}

static void collect(bool thorough)
{
	const Policy lasting = { .keep_closed_ms = DAY_MS,
				 .closed_budget = GIB,
				 .keep_builds_ms = DAY_MS,
				 .keep_history_ms = DAY_MS,
				 .history_budget = GIB };
	const Retention retention = { .policy = &lasting, .thorough = thorough };
	_cleanup_(collected_clear) Collected collected = { 0 };

	ck_assert_int_eq(retention_review(&collector, stack, &retention, &collected, &error), thorough);
	assert_ok(collect_garbage(&collector, stack, &(WorkspaceList){ 0 }, &collected, &error), error);
}

static void squash(void)
{
	const LayerList layers = stack->state.head;
	size_t count;
	LayerId id;

	assert_ok(squash_plan(stack, &layers, &count, &error), error);
	if (count == 0)
		return;
	assert_ok(squash_write(stack, &layers, count, &id, &error), error);
	assert_ok(squash_commit(stack, &layers, count, id, &error), error);
}

#define WITH_NUMBERS "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < " AGE ") "

/* As after that many publishes, which would take too long. Only their files are really published, at once. */
static void grow_old(void)
{
	static const char *const statements[] = {
		WITH_NUMBERS "INSERT INTO revisions (revision, kind, time, files, session, layer, bytes)"
			     " SELECT ?1 + i, 'publish', ?2, 1, 's' || i, 1000 + i, 1 FROM n",
		WITH_NUMBERS "INSERT INTO changes SELECT ?1 + i, 'many/' || i, 0, 1, 0, NULL, ?2 * 0 FROM n",
		WITH_NUMBERS
		"INSERT INTO workspaces SELECT 1000 + i, 's' || i, ?2, 0, ?1, '1', 0, ?1, '1', 0, '', '', 0,"
		" ?2, 1, 1, '', 0, 0, 0 FROM n",
	};
	_cleanup_transaction_ Transaction transaction = { 0 };

	publish_writing("mkdir many && cd many && touch $(seq " AGE ")");
	unit_shell("cd store/layers && for i in $(seq " AGE "); do echo $((1000 + i)); done >../names &&"
		   " xargs touch <../names && cd ../sessions && xargs touch <../names");
	StackState next = stack->state;
	assert_ok(transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, &error), error);
	for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
		assert_ok(db_run(stack->db, statements[i], DB_VALUES(DB_INT(next.revision), DB_INT(wall_ms())), &error),
			  error);
	next.revision += strtoll(AGE, NULL, 10);
	assert_ok(stack_commit(stack, &transaction, &next, &error), error);
	stack->last_layer = 10000;
	stack->last_workspace = 10000;
}

static Workspace early[2];

static void publish_and_collect(_unused_ int round)
{
	publish_writing("echo $$ >published");
	collect(false);
}

static void publish_an_early_session(int round)
{
	publish_workspace(&early[round]);
}

static void sync_an_edit(_unused_ int round)
{
	unit_shell("echo $$ >>checkout/edited && touch checkout/.edited.swp");
	sync_now();
}

static void look_things_up(_unused_ int round)
{
	_cleanup_(change_record_clear) ChangeRecord record = { 0 };
	Workspace closed;
	Author author;

	ck_assert_int_eq(workspace_load_closed(stack, "new", &closed, &error), 0);
	ck_assert_int_eq(history_find_change(stack, "absent", 1, stack->state.revision, false, &record, &error), 0);
	assert_ok(history_find_author(stack, "absent", 0, stack->state.revision, true, &author, &error), error);
}

static void begin_counting(void)
{
	sqlite3_auto_extension((void (*)(void))count_steps);
	unit_shell("mkdir checkout && cd checkout && touch edited published e0 e1 && git init -q && git add -A");
	stack_enter();
	sync_now();
}

static void end_counting(void)
{
	collector_clear(&collector);
	collector = (Collector){ 0 };
	stack_leave();
	sqlite3_reset_auto_extension();
}

START_TEST(work_does_not_grow_with_age)
{
	static void (*const tasks[])(int) = { publish_and_collect, publish_an_early_session, sync_an_edit,
					      look_things_up };
	int64_t young[ARRAY_SIZE(tasks)];

	begin_counting();
	early[0] = session_writing("echo 0 >e0");
	early[1] = session_writing("echo 1 >e1");
	for (int round = 0; round < 2; round++) {
		if (round == 1)
			grow_old();
		collect(true);
		for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
			work = 0;
			tasks[i](round);
			ck_assert_int_gt(work, 0);
			if (round == 0)
				young[i] = work;
			ck_assert_msg(work < young[i] + LEEWAY, "task %zu took %lld steps, and then %lld", i,
				      (long long)young[i], (long long)work);
		}
	}
	end_counting();
}
END_TEST

START_TEST(renames_are_followed_through_a_long_history_and_much_unapplied_work)
{
	unit_shell("mkdir checkout && seq 50 >checkout/a && seq 51 99 >checkout/b");
	stack_enter();
	const Workspace old = session_writing("seq 51 >a");
	publish_writing("seq 50 >moved_a && seq 51 99 >moved_b && mknod a c 0 0 && mknod b c 0 0");
	grow_old();
	publish_workspace(&old);
	unit_shell("echo 100 >>checkout/b && touch -d 1985-10-26 checkout/b");
	sync_now();
	ck_assert_uint_eq(checkout->collisions.count, 0);
	_cleanup_free_ char *head = describe_layers(&stack->state.head, false);
	ck_assert_ptr_nonnull(strstr(head, "50\n51\n moved_b=51\n"));
	ck_assert(text_ends_with(head, "99\n100\n "));
	ck_assert_ptr_nonnull(text_after(head, "many/ "));
	ck_assert_int_eq(unapplied_has_path(stack, "many/7", &error), 1);
	stack_leave();
}
END_TEST

START_TEST(squashes_leave_a_much_heavier_layer_alone)
{
	/* Each far outweighs those above it, so that all four stay. */
	unit_shell("mkdir checkout && truncate -s 128M checkout/base");
	stack_enter();
	publish_writing("truncate -s 90M a");
	publish_writing("truncate -s 16M b");
	publish_writing("truncate -s 3M c");
	const LayerId heavy = stack->state.head.items[0];
	for (int i = 0; i < 10; i++) {
		publish_writing("echo $$ >published");
		squash();
		ck_assert_uint_le(stack->state.head.count, 8);
	}
	bool stays = false;
	for (size_t i = 0; i < stack->state.head.count; i++)
		stays |= stack->state.head.items[i] == heavy;
	ck_assert(stays);
	stack_leave();
}
END_TEST

START_TEST(a_collection_without_a_survey_takes_just_what_nothing_holds)
{
	begin_counting();
	collect(true);
	unit_shell("echo 1 >checkout/edited");
	Workspace closed = session_writing("true");
	const LayerId mounted = closed.mounted.items[0];
	workspace_set_closure(&closed, CLOSED_DISCARDED);
	assert_ok(workspace_save(stack, &closed, &error), error);
	unit_shell("echo 22 >checkout/edited");
	sync_now();
	const LayerId passing = stack->state.head.items[0];
	publish_writing("echo 1 >published");
	const LayerId published = stack->state.head.items[0];
	assert_ok(db_run(stack->db, "DELETE FROM workspaces WHERE closed_as = 1", NULL, &error), error);
	const LayerList layers = stack->state.head;
	StackState *state = &stack->state;
	LayerId id;
	state->seen = layers;
	assert_ok(squash_write(stack, &layers, layers.count, &id, &error), error);
	assert_ok(squash_commit(stack, &layers, layers.count, id, &error), error);
	collect(false);
	collect(false);
	_cleanup_free_ char *script = xasprintf("cd store && test -e layers/%u -a -e layers/%u -a ! -e layers/%u &&"
						" test \"$(ls sessions)\" = 1",
						mounted, published, passing);
	unit_shell(script);
	end_counting();
}
END_TEST

UNIT_MAIN("flat", work_does_not_grow_with_age, renames_are_followed_through_a_long_history_and_much_unapplied_work,
	  squashes_leave_a_much_heavier_layer_alone, a_collection_without_a_survey_takes_just_what_nothing_holds)

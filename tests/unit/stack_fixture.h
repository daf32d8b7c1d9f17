/* A stack over the directory "checkout", and sessions whose upper directories the tests write by hand. */
#pragma once

#include "overlay/apply.h"
#include "overlay/batch.h"
#include "src/base/clock.h"
#include "src/base/path.h"
#include "tests/unit/unit.h"

static const Policy policy = {
	.link_above = GIB, .closed_budget = GIB, .keep_history_ms = DAY_MS, .history_budget = GIB
};
static const Caller caller = { .policy = &policy, .operation = "test" };
static Stack *stack;
static Checkout *checkout;
static Error error;

static inline void stack_leave(void)
{
	checkout_free(TAKE_POINTER(checkout));
	stack_close(TAKE_POINTER(stack));
}

/* Called again, it stands for a new supervisor. */
static inline void stack_enter(void)
{
	_cleanup_free_ char *store = path_join(unit_directory, "store");
	_cleanup_free_ char *project = path_join(unit_directory, "checkout");

	stack_leave();
	merge_library_init();
	stack = stack_open(store, NULL, &error);
	ck_assert_msg(stack, "%s", error.message);
	checkout = checkout_new(project, store);
}

static inline void sync_now(void)
{
	assert_ok(sync_checkout(stack, checkout, &(SyncOptions){ 0 }, &caller, NULL, &error), error);
}

/* Runs @script in the upper directory of a new session. */
static inline Workspace session_writing(const char *script)
{
	sync_now();
	Workspace workspace = workspace_on_head(stack, &checkout->git_head);
	workspace.id = ++stack->last_workspace;
	workspace_set_name(&workspace, "tester");
	_cleanup_free_ char *full = xasprintf("set -e; d=store/%s/upper; mkdir -p $d; cd $d; %s",
					      workspace_path(workspace.id).text, script);
	unit_shell(full);
	assert_ok(workspace_save(stack, &workspace, &error), error);
	return workspace;
}

static inline void publish_workspace(const Workspace *workspace)
{
	_cleanup_(publish_clear) Publish publish = { 0 };
	const PublishOptions options = { 0 };

	assert_ok(publish_prepare(stack, workspace, &options, &caller, &publish, &error), error);
	_cleanup_(batch_clear) Batch batch = { 0 };
	assert_ok(batch_begin(&batch, stack, &error), error);
	assert_ok(batch_add(&batch, checkout, &(Offer){ workspace, &options, &caller, &publish }, &error), error);
	assert_ok(batch_commit(&batch, checkout, NULL, &error), error);
}

static inline void publish_writing(const char *script)
{
	const Workspace workspace = session_writing(script);

	publish_workspace(&workspace);
}

/* Every path with its kind, mode, and for a file its content; with @times, their mtimes too. */
static inline char *describe_layers(const LayerList *layers, bool times)
{
	_cleanup_tree_ Tree *tree = stack_tree(stack, layers, &error);
	_cleanup_(strlist_clear) StringList paths = { 0 };
	Buffer text = { 0 };

	ck_assert_msg(tree, "%s", error.message);
	assert_ok(tree_list_beneath(tree, "", &paths, &error), error);
	ARRAY_FOREACH(path, &paths) {
		_cleanup_(version_clear) Version version = { 0 };

		assert_ok(tree_find(tree, *path, &version, &error), error);
		buffer_printf(&text, "%s%s", *path, version.kind == VERSION_DIRECTORY ? "/" : "=");
		assert_ok(version_read(&version, MIB, &text, &error), error);
		if (times)
			buffer_printf(&text, "@%o,%lld.%ld", version.mode, (long long)version.mtime.tv_sec,
				      version.mtime.tv_nsec);
		buffer_append_char(&text, ' ');
	}
	return buffer_take(&text);
}

static inline void assert_head(const char *wanted)
{
	_cleanup_free_ char *got = describe_layers(&stack->state.head, false);

	ck_assert_str_eq(got, wanted);
}

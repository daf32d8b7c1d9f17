/* What the tests of overlay/merge share: merges of the plain directories base, ours and theirs. */
#pragma once

#include <stdarg.h>

#include "overlay/merge/merge.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "tests/unit/unit.h"

/* Keeps the user's settings from git, and gives it an identity. */
#define PLAIN_GIT                                                                                \
	"export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 XDG_CONFIG_HOME=/nonexistent " \
	"GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@example.org GIT_COMMITTER_NAME=t "                 \
	"GIT_COMMITTER_EMAIL=t@example.org; unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; "

typedef struct Fixture {
	Tree *base;
	Tree *ours;
	Tree *theirs;
	StringList our_paths;
	ChangeSet their_changes;
	MergeInput input;
	MergeResult result;
} Fixture;

static inline void fixture_clear(Fixture *fixture)
{
	merge_result_clear(&fixture->result);
	changes_clear(&fixture->their_changes);
	strlist_clear(&fixture->our_paths);
	tree_free(fixture->base);
	tree_free(fixture->ours);
	tree_free(fixture->theirs);
	*fixture = (Fixture){ 0 };
}

static inline _printf_(1, 2) void shell(const char *format, ...)
{
	_cleanup_free_ char *script = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&script, format, arguments);
	va_end(arguments);
	ck_assert_int_ge(length, 0);
	unit_shell(script);
}

/* Runs @base in a new directory, and the other two in copies of it. */
static inline void make_sides(const char *base, const char *ours, const char *theirs)
{
	shell("set -e; umask 022; rm -rf base ours theirs; mkdir base; (cd base; %s); cp -a base ours; "
	      "cp -a base theirs; (cd ours; %s); (cd theirs; %s)",
	      base, ours, theirs);
}

static inline Tree *plain_tree(const char *path)
{
	Tree *tree = tree_new();
	Error error;

	assert_ok(tree_add(tree, AT_FDCWD, path, TREE_PLAIN, &error), error);
	return tree;
}

static inline void compare_trees(Tree *before, Tree *after, ChangeSet *changes)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	Error error;

	assert_ok(tree_list_beneath(before, "", &paths, &error), error);
	assert_ok(tree_list_beneath(after, "", &paths, &error), error);
	assert_ok(changes_between(before, after, &paths, changes, &error), error);
}

static inline void fixture_open(Fixture *fixture)
{
	_cleanup_(changes_clear) ChangeSet our_changes = { 0 };

	merge_library_init();
	fixture->base = plain_tree("base");
	fixture->ours = plain_tree("ours");
	fixture->theirs = plain_tree("theirs");
	compare_trees(fixture->base, fixture->ours, &our_changes);
	compare_trees(fixture->base, fixture->theirs, &fixture->their_changes);
	changes_list_paths(&our_changes, &fixture->our_paths);
	fixture->input = (MergeInput){
		.base = fixture->base,
		.ours = fixture->ours,
		.our_paths = &fixture->our_paths,
		.theirs = &fixture->their_changes,
		.our_label = "HEAD",
		.their_label = "theirs",
	};
}

/* Writes the plan onto a copy of ours, "merged", with calls that fail unless the plan is complete. */
static inline void carry_out(const ChangeSet *plan)
{
	Error error;

	unit_shell("rm -rf merged; cp -a ours merged");
	_cleanup_close_ int merged = open("merged", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	for (size_t i = plan->count; i-- > 0;) {
		const Change *change = &plan->items[i];
		bool directory = change->before.kind == VERSION_DIRECTORY;

		ck_assert_msg(version_equal(&change->before, &change->after, &error) == 0, "%s stays", change->path);
		if (change->before.kind != VERSION_ABSENT && !(directory && change->after.kind == VERSION_DIRECTORY))
			ck_assert_msg(unlinkat(merged, change->path, directory ? AT_REMOVEDIR : 0) == 0,
				      "cannot remove %s", change->path);
	}
	ARRAY_FOREACH(change, plan) {
		if (version_has_content(&change->after))
			assert_ok(version_create(&change->after, merged, change->path, NULL, NULL, &error), error);
		if (change->after.kind != VERSION_DIRECTORY)
			continue;
		if (change->before.kind != VERSION_DIRECTORY)
			ck_assert_msg(mkdirat(merged, change->path, 0700) == 0, "cannot make %s", change->path);
		ck_assert_int_eq(fchmodat(merged, change->path, change->after.mode, 0), 0);
	}
}

static inline void fixture_merge(Fixture *fixture)
{
	Error error;

	merge_result_clear(&fixture->result);
	assert_ok(merge_trees(&fixture->input, &fixture->result, &error), error);
	carry_out(&fixture->result.plan);
}

/* The first path at which git would see the directories differ, or NULL. */
static inline char *difference_to_git(const char *a, const char *b)
{
	_cleanup_tree_ Tree *left = plain_tree(a);
	_cleanup_tree_ Tree *right = plain_tree(b);
	_cleanup_(changes_clear) ChangeSet changes = { 0 };
	Error error;

	compare_trees(left, right, &changes);
	ARRAY_FOREACH(change, &changes)
		if ((version_has_content(&change->before) || version_has_content(&change->after)) &&
		    (version_same_content(&change->before, &change->after, &error) != 1 ||
		     (change->before.mode ^ change->after.mode) & S_IXUSR))
			return xstrdup(change->path);
	return NULL;
}

/* Leaves the outcome of `git merge` in "by-git". True if it was clean. */
static inline bool merge_by_git(void)
{
	unit_shell(PLAIN_GIT "set -e; rm -rf by-git stopped; git init -q --template= by-git; "
			     "export GIT_DIR=$PWD/by-git/.git; "
			     "commit() { rm -f $GIT_DIR/index; git -C $1 --work-tree=. add -A; "
			     "git commit-tree -m $1 $2 $(git write-tree); }; "
			     "base=$(commit base); ours=$(commit ours \"-p $base\"); "
			     "git branch theirs $(commit theirs \"-p $base\"); "
			     "rm -f $GIT_DIR/index; unset GIT_DIR; cd by-git; git reset -q --hard $ours; "
			     "git merge --no-commit theirs >../git.log 2>&1 || touch ../stopped");
	return access("stopped", F_OK) < 0;
}

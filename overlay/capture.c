#include "overlay/capture.h"

#include "overlay/git/traces.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"

void capture_clear(Capture *capture)
{
	ARRAY_FOREACH(skipped, &capture->skipped)
		free(skipped->path);
	free(capture->skipped.items);
	changes_clear(&capture->changes);
	git_session_free(capture->git);
	written_clear(&capture->written);
	rules_close(&capture->rules);
	tree_free(capture->base);
	tree_free(capture->view);
	*capture = (Capture){ 0 };
}

const char *skip_reason_name(SkipReason reason)
{
	static const char *const names[] = {
		[SKIP_IGNORED] = "ignored",
		[SKIP_EXCLUDED] = "excluded",
		[SKIP_SPECIAL] = "special",
		[SKIP_COMMITS] = "commits",
		[SKIP_SUBMODULE_COMMIT] = "submodule_commit",
	};

	return names[reason];
}

bool path_is_run_by_host(const char *path)
{
	static const char *const parts[] = {
		".ephrun.conf",
		".envrc",
		".mise.toml",
		"mise.toml",
		".gitconfig",
		".gitmodules",
		".husky",
		".githooks",
		".pre-commit-config.yaml",
		"lefthook.yml",
		".lefthook.yml",
		".vscode",
		".idea",
		".zed",
		".devcontainer",
		".dir-locals.el",
		".exrc",
		".nvim.lua",
		".claude",
		".codex",
		".cursor",
		".gemini",
		".grok",
		".opencode",
		"opencode.json",
		".mcp.json",
		"opencode.jsonc",
		"mise.local.toml",
		".mise.local.toml",
		".mise",
		"lefthook.yaml",
		".lefthook.yaml",
		"lefthook-local.yml",
		".lefthook",
		".dir-locals-2.el",
		".nvimrc",
		".vimrc",
		".lazy.lua",
		".envrc.local",
		".direnv",
	};

	/* With this, git takes a directory for a repository, and obeys the settings beside it. */
	if (text_equal(path_name(path), "HEAD"))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (path_has_part(path, parts[i]))
			return true;
	return false;
}

static void skip(Capture *capture, const char *path, size_t length, SkipReason reason)
{
	const Skipped *last = capture->skipped.count ? &capture->skipped.items[capture->skipped.count - 1] : NULL;

	if (!last || last->reason != reason || strlen(last->path) != length || strncmp(last->path, path, length) != 0)
		*ARRAY_PUSH(&capture->skipped) = (Skipped){ xstrndup(path, length), reason };
}

static int find_differences(const Stack *stack, const Workspace *workspace, const CaptureOptions *options,
			    Capture *capture, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(strlist_clear) StringList opaque = { 0 };

	/* The upper directory is not enough: a file that an update brought and the session deleted leaves no trace. */
	if (tree_list_top(capture->view, workspace_own_count(workspace), &paths, &opaque, error) < 0 ||
	    workspace_list_base_paths(stack, workspace, capture->base, workspace->mounted_revision, &paths, error) < 0)
		return -1;
	ARRAY_FOREACH(path, &opaque)
		if (tree_list_beneath(capture->base, *path, &paths, error) < 0)
			return -1;
	/* The history does not list what lies in a unit. */
	for (size_t i = 0; options->include && i < options->include->count; i++)
		if (tree_list_beneath(capture->base, options->include->items[i], &paths, error) < 0 ||
		    tree_list_beneath(capture->view, options->include->items[i], &paths, error) < 0)
			return -1;
	return changes_between(capture->base, capture->view, &paths, &capture->changes, error);
}

/* The ignored directories that a capture does not look into. */
typedef struct Unseen {
	Capture *capture;
	const StringList *include;
	StringList paths;
} Unseen;

static void unseen_clear(Unseen *unseen)
{
	tree_filter(unseen->capture->view, NULL);
	strlist_clear(&unseen->paths);
}

static bool stays_unseen(void *context, const char *path, bool directory)
{
	Unseen *unseen = context;

	for (size_t i = 0; unseen->include && i < unseen->include->count; i++)
		if (path_below(path, unseen->include->items[i]) || path_below(unseen->include->items[i], path))
			return false;
	if (!rules_is_ignored(&unseen->capture->rules, path, directory))
		return false;
	strlist_add(&unseen->paths, path);
	return true;
}

/* Past a limit it looks again, without the ignored directories: what lies there must not hold up the work itself. */
static int find_within_limits(const Stack *stack, const Workspace *workspace, const CaptureOptions *options,
			      const Caller *caller, Capture *capture, Error *error)
{
	_cleanup_(unseen_clear) Unseen unseen = { .capture = capture, .include = options->include };
	const TreeFilter filter = { stays_unseen, &unseen };

	tree_bound(capture->view, (size_t)caller->policy->max_files);
	if (!options->quick) {
		if (find_differences(stack, workspace, options, capture, error) == 0)
			return 0;
		if (error->code != ERROR_LIMIT)
			return -1;
		changes_clear(&capture->changes);
	}
	tree_filter(capture->view, &filter);
	if (find_differences(stack, workspace, options, capture, error) < 0)
		return -1;
	if (options->quick)
		return 0;
	caller_warn(caller,
		    "the ignored directories of %s hold too many files or too deep a path, and are left out "
		    "whole, even a file that was added to git there",
		    workspace->name);
	strlist_sort_paths(&unseen.paths);
	ARRAY_FOREACH(path, &unseen.paths)
		skip(capture, *path, strlen(*path), SKIP_IGNORED);
	return 0;
}

typedef struct Sorter {
	Capture *capture;
	IgnoreRules base_rules;
	const CaptureOptions *options;
	const Caller *caller;
	Error *error;
} Sorter;

static ssize_t ignored_unit(Sorter *sorter, const Change *change)
{
	Capture *capture = sorter->capture;
	bool deleted = change->after.kind == VERSION_ABSENT;
	ssize_t unit = rules_ignore_change(&capture->rules, change, sorter->error);

	/* The rule that covered a deleted file may have gone with it. */
	if (unit == 0 && deleted)
		unit = rules_ignore_change(&sorter->base_rules, change, sorter->error);
	int tracked = unit > 0 && !deleted && capture->git
			      ? git_session_tracks(capture->git, change->path, sorter->error)
			      : 0;
	if (tracked < 0)
		return -1;
	return tracked ? 0 : unit;
}

/* 1 if the change is left out. */
static int sort_change(Sorter *sorter, const Change *change)
{
	const Version *version = change->after.kind == VERSION_ABSENT ? &change->before : &change->after;
	size_t excluded = ignore_match_patterns(&sorter->caller->policy->exclude, change->path,
						version->kind == VERSION_DIRECTORY);

	if (excluded > 0) {
		skip(sorter->capture, change->path, excluded, SKIP_EXCLUDED);
		return 1;
	}
	bool included = sorter->options->include && strlist_covers_path(sorter->options->include, change->path);
	ssize_t unit = included ? 0 : ignored_unit(sorter, change);
	if (unit < 0)
		return -1;
	if (unit > 0)
		skip(sorter->capture, change->path, (size_t)unit, SKIP_IGNORED);
	else if (change->after.kind == VERSION_SPECIAL)
		skip(sorter->capture, change->path, strlen(change->path), SKIP_SPECIAL);
	return unit > 0 || change->after.kind == VERSION_SPECIAL;
}

/*
 * A directory that came or went follows what is in it: it is taken if anything there is, and left out if all is.
 * Returns the index past the changes beneath the one at @index.
 */
static size_t follow_content(const ChangeSet *changes, bool *left_out, size_t index)
{
	const Change *change = &changes->items[index];
	bool any_taken = false;
	size_t next = index + 1;

	while (next < changes->count && path_below(changes->items[next].path, change->path)) {
		size_t child = next;
		next = follow_content(changes, left_out, child);
		any_taken |= !left_out[child];
	}
	if (next > index + 1 && change->after.kind == VERSION_DIRECTORY && any_taken)
		left_out[index] = false;
	else if (next > index + 1 && (change->before.kind == VERSION_ABSENT || change->after.kind == VERSION_ABSENT))
		left_out[index] = !any_taken;
	return next;
}

static char *likeness_key(const char *path, const Version *version)
{
	return xasprintf("%s %llu", path_name(path), (unsigned long long)version->size);
}

/* Publishing the one half of a move alone would look like any deletion. */
static void warn_of_split_moves(const Sorter *sorter, const bool *left_out)
{
	_cleanup_(strlist_clear) StringList deleted = { 0 };
	const ChangeSet *changes = &sorter->capture->changes;
	GitState *git = sorter->capture->rules.git;

	ARRAY_FOREACH(change, changes) {
		if (left_out[change - changes->items] || change->after.kind != VERSION_ABSENT)
			continue;
		if (change->before.kind == VERSION_FILE && change->before.size > 0)
			strlist_take(&deleted, likeness_key(change->path, &change->before));
		if (git && strlist_has_path(git_state_repositories(git), change->path))
			caller_warn(sorter->caller,
				    "the session moved or deleted the repository %s; its files follow, and %s/.git "
				    "stays where it is in the checkout",
				    change->path, change->path);
	}
	strlist_sort_paths(&deleted);
	for (size_t i = 0; i < changes->count && deleted.count > 0; i++) {
		const Change *change = &changes->items[i];

		if (!left_out[i] || change->before.kind != VERSION_ABSENT || change->after.kind != VERSION_FILE)
			continue;
		_cleanup_free_ char *key = likeness_key(change->path, &change->after);
		if (strlist_has_path(&deleted, key)) {
			caller_warn(sorter->caller,
				    "a deleted file seems to have moved to %s, which is left out; 'publish --include' "
				    "takes it",
				    change->path);
			return;
		}
	}
}

static int leave_out_changes(Sorter *sorter)
{
	ChangeSet *changes = &sorter->capture->changes;
	_cleanup_free_ bool *left_out = xcalloc(changes->count, sizeof(bool));
	const char *replaced = NULL;

	for (size_t i = 0; i < changes->count; i++) {
		const Change *change = &changes->items[i];

		/* A directory that a file replaces goes whole, with its ignored files. */
		if (replaced && path_below(change->path, replaced))
			continue;
		int result = sort_change(sorter, change);
		if (result < 0)
			return -1;
		left_out[i] = result;
		if (!result && version_has_content(&change->after))
			replaced = change->path;
	}
	for (size_t i = 0; i < changes->count;)
		i = follow_content(changes, left_out, i);
	warn_of_split_moves(sorter, left_out);
	for (size_t i = 0; i < changes->count; i++) {
		if (left_out[i] && sorter->options->left_out)
			changes_take(sorter->options->left_out, &changes->items[i]);
		else if (left_out[i])
			change_clear(&changes->items[i]);
	}
	changes_sort(changes);
	return 0;
}

/* A patch shows no mode but the execute bit, so review would miss this. */
static void warn_of_open_modes(const ChangeSet *changes, const Caller *caller)
{
	ARRAY_FOREACH(change, changes) {
		bool was_open = change->before.kind == change->after.kind && change->before.mode & S_IWOTH;

		if (change->after.kind != VERSION_LINK && change->after.mode & S_IWOTH && !was_open) {
			caller_warn(caller, "the session lets every user write %s (mode %o)", change->path,
				    change->after.mode);
			return;
		}
	}
}

static int note_git_work(Capture *capture, Error *error)
{
	_cleanup_(git_work_clear) GitWork work = { 0 };

	if (git_session_work(capture->git, &work, error) < 0)
		return -1;
	capture->new_commits = work.commits;
	capture->git_work = work.commits || work.anything || work.moved.count > 0;
	if (work.commits)
		skip(capture, ".git", strlen(".git"), SKIP_COMMITS);
	ARRAY_FOREACH(path, &work.moved)
		skip(capture, *path, strlen(*path), SKIP_SUBMODULE_COMMIT);
	return 0;
}

static int check_included(const Capture *capture, const StringList *include, Error *error)
{
	ARRAY_FOREACH(path, include) {
		int in_view = tree_kind(capture->view, *path, error);
		int in_base = tree_kind(capture->base, *path, error);

		if (in_view < 0 || in_base < 0)
			return -1;
		if (in_view == VERSION_ABSENT && in_base == VERSION_ABSENT) {
			error_set(error, ERROR_NOT_FOUND, "--include names %s, which the session does not have", *path);
			return error_hint(error, "'ephrun status NAME' lists the ignored paths that a session changed");
		}
	}
	return 0;
}

int capture_workspace(const Stack *stack, const Workspace *workspace, const CaptureOptions *options,
		      const Caller *caller, Capture *capture, Error *error)
{
	Sorter sorter = { .capture = capture, .options = options, .caller = caller, .error = error };
	PHASE(caller, "capture");

	if (!(capture->base = stack_tree(stack, &workspace->base, error)) ||
	    !(capture->view = workspace_view(stack, workspace, error)) ||
	    (options->include && check_included(capture, options->include, error) < 0))
		return -1;
	rules_open(&capture->rules, stack, workspace->git_layer, capture->view, caller->policy);
	if (find_within_limits(stack, workspace, options, caller, capture, error) < 0)
		return -1;
	if (workspace_open_written(stack, workspace, &capture->written, error) < 0)
		return -1;
	if (capture->rules.git && options->runner)
		capture->git = git_session_new(capture->rules.git, &capture->written, options->runner);
	rules_open(&sorter.base_rules, stack, workspace->git_layer, capture->base, caller->policy);
	int result = leave_out_changes(&sorter);
	rules_close(&sorter.base_rules);
	if (result < 0 || tree_check_count(capture->view, capture->changes.count, error) < 0)
		return -1;
	warn_of_open_modes(&capture->changes, caller);
	if (capture->git)
		return note_git_work(capture, error) < 0 ? -1 : shortage_check(error);
	/* A repository that the session made for itself cannot be asked about, and is kept as if it held commits. */
	capture->git_work = !capture->rules.git && traces_has_repository(&capture->written, "");
	return shortage_check(error);
}

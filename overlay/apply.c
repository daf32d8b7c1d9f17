#include "overlay/apply.h"

#include "overlay/apply_finish.h"
#include "overlay/branch.h"
#include "overlay/capture.h"
#include "overlay/choice.h"
#include "overlay/delivery.h"
#include "overlay/merge/renames.h"
#include "overlay/rewrite.h"
#include "overlay/rules.h"
#include "overlay/saved.h"
#include "overlay/stamp.h"
#include "src/base/file.h"
#include "src/base/path.h"

void apply_result_clear(ApplyResult *result)
{
	changes_clear(&result->held);
	unapplied_clear(&result->written);
	conflict_list_clear(&result->obstacles);
	free(result->saved);
	*result = (ApplyResult){ 0 };
}

/* A directory that a file replaces must come out empty, though it may hold what no sync takes in. */
static int find_leftovers(const Checkout *checkout, const ChangeSet *changes, const char *path, ConflictList *obstacles,
			  Error *error)
{
	_cleanup_close_ int fd = open_beneath(checkout->fd, path, O_RDONLY | O_DIRECTORY, 0);
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (fd < 0 || list_directory(fd, &names) < 0)
		return error_errno(error, "cannot list %s", path);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child = path_join(path, *name);
		if (!changes_find(changes, child))
			conflict_list_add(obstacles, child, CONFLICT_TYPE);
	}
	return 0;
}

/* Checks that each path is as the sync left it, and gives each `before` the time that it has in the checkout. */
static int find_obstacles(const Stack *stack, const Checkout *checkout, ChangeSet *changes, ConflictList *obstacles,
			  Error *error)
{
	const char *replaced = NULL;

	ARRAY_FOREACH(change, changes) {
		struct stat status;
		Stamp stored;

		if (stamp_load(stack, change->path, &stored, error) < 0)
			return -1;
		bool exists = stat_beneath(checkout->fd, change->path, &status) == 0;
		if (!exists && errno != ENOENT)
			return error_errno(error, "cannot look at %s", change->path);
		Stamp now = exists ? stamp_from_stat(&status) : (Stamp){ 0 };
		bool same = now.kind == VERSION_DIRECTORY ? stored.kind == now.kind : stamp_matches(&stored, &now);
		if (!same || now.kind != change->before.kind || exists != (now.kind != VERSION_ABSENT)) {
			conflict_list_add(obstacles, change->path, CONFLICT_TYPE);
			continue;
		}
		if (exists)
			change->before.mtime = status.st_mtim;
		if (now.kind != VERSION_DIRECTORY)
			continue;
		if (version_has_content(&change->after))
			replaced = change->path;
		if (replaced && path_below(change->path, replaced) &&
		    find_leftovers(checkout, changes, change->path, obstacles, error) < 0)
			return -1;
	}
	return 0;
}

static int write_changes(Stack *stack, Checkout *checkout, const Caller *caller, const ChangeSet *changes,
			 const Rewrites *rewrites, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	Error miss;

	if (IN_PHASE(caller, "stage", delivery_stage(stack, DELIVERY_TO_CHECKOUT, checkout->fd, changes, NULL, error)) <
	    0) {
		/* Should staged files be left, the next sync must take them away, and not take them in. */
		checkout->watcher.suspects.everything = true;
		return -1;
	}
	if (transaction_begin(&transaction, stack->db, COMMIT_DURABLE, error) < 0 ||
	    marked_add(stack, &rewrites->marked, &rewrites->sides, error) < 0 ||
	    delivery_mark_ready(stack, DELIVERY_TO_CHECKOUT, error) < 0 ||
	    IN_PHASE(caller, "commit", transaction_commit(&transaction, error)) < 0) {
		transaction_abort(&transaction);
		apply_finish(stack, checkout, caller, NULL, &miss);
		return -1;
	}
	int missed = IN_PHASE(caller, "write", apply_finish(stack, checkout, caller, &miss, error));
	if (missed <= 0)
		return missed;
	error_set(error, ERROR_FAILED, "%s; the rest was written", miss.message);
	return error_hint(error, "run 'ephrun apply' again");
}

/* Saves the ignored files that are about to go, which git never had, whatever --take named, and what is rewritten. */
static int save_unique(const Stack *stack, const StringList *taken, const Rewrites *rewrites, const Caller *caller,
		       ApplyResult *result, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_rules_ IgnoreRules rules = { 0 };

	if (taken)
		strlist_add_all(&paths, taken);
	changes_list_paths(&rewrites->changes, &paths);
	rules_open(&rules, stack, stack->state.git_layer, result->written.seen, caller->policy);
	ARRAY_FOREACH(change, &result->written.changes)
		if (version_has_content(&change->before) && rules_is_ignored(&rules, change->path, false))
			strlist_add(&paths, change->path);
	strlist_sort_paths(&paths);
	return saved_write(stack, &result->written.changes, &paths, &result->saved, error);
}

static int record_nothing_waits(Stack *stack, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	StackState next = stack->state;

	if (!stack_has_unapplied(stack))
		return 0;
	if (transaction_begin(&transaction, stack->db, COMMIT_ATOMIC, error) < 0 ||
	    unapplied_replace(stack, &(ChangeSet){ 0 }, &next, error) < 0)
		return -1;
	return stack_commit(stack, &transaction, &next, error);
}

/*
 * Whether the checkout is as it was last seen at every path that waits. Then there is no need of a sync, which would
 * move head if the user is editing elsewhere, and so make a check that is running start over.
 */
static bool is_undisturbed(Stack *stack, Checkout *checkout, const Caller *caller)
{
	_cleanup_(unapplied_clear) Unapplied unapplied = { 0 };
	_cleanup_(conflict_list_clear) ConflictList obstacles = { 0 };
	_cleanup_(changes_clear) ChangeSet edits = { 0 };
	_cleanup_(strlist_clear) StringList paths = { 0 };
	Error ignored;
	GitHead now;

	if (checkout->collisions.count > 0 || checkout_poll(checkout, caller->policy, &ignored) < 0 ||
	    checkout->watcher.suspects.everything || git_checkout_read_head(checkout->path, &now, &ignored) < 0 ||
	    branch_check_checkout(checkout, &stack->state.origin, &now, "the work", &ignored) < 0 ||
	    unapplied_find(stack, &stack->state, NULL, &unapplied, &ignored) < 0)
		return false;
	_cleanup_tree_ Tree *live = checkout_tree(checkout, &ignored);
	changes_list_paths(&unapplied.changes, &paths);
	return live && changes_between(unapplied.seen, live, &paths, &edits, &ignored) == 0 && edits.count == 0 &&
	       find_obstacles(stack, checkout, &unapplied.changes, &obstacles, &ignored) == 0 && obstacles.count == 0;
}

/* Ignored files, such as .env or .venv/bin/activate, are run too, and git would not show that they changed. */
static int list_unsafe(const Stack *stack, const ApplyOptions *options, const Caller *caller, const Unapplied *waiting,
		       StringList *paths, Error *error)
{
	_cleanup_rules_ IgnoreRules rules = { 0 };

	rules_open(&rules, stack, stack->state.git_layer, waiting->seen, caller->policy);
	ARRAY_FOREACH(change, &waiting->changes) {
		ssize_t ignored = rules_ignore_change(&rules, change, error);

		if (ignored < 0)
			return -1;
		if (ignored || path_is_run_by_host(change->path) ||
		    strlist_covers_path(options->run_by_host, change->path))
			strlist_add(paths, change->path);
		/* A link in place of a directory above one would lead to any file. */
		ARRAY_FOREACH(path, options->run_by_host)
			if (change->after.kind == VERSION_LINK && path_below(*path, change->path))
				strlist_add(paths, change->path);
	}
	return 0;
}

static int hold_back(const Stack *stack, const Checkout *checkout, const ApplyOptions *options, const Caller *caller,
		     ApplyResult *result, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };

	if (options->automatic && list_unsafe(stack, options, caller, &result->written, &paths, error) < 0)
		return -1;
	strlist_add_all(&paths, &checkout->held);
	ARRAY_FOREACH(collision, &checkout->collisions) {
		strlist_add_all(&paths, &collision->paths);
		strlist_add_all(&paths, &collision->causes);
	}
	if (options->resolution)
		changes_list_paths(&result->written.changes, &paths);
	strlist_sort_paths(&paths);
	changes_hold_back(&result->written.changes, &paths, &result->held);
	return 0;
}

/* Leaves what is to be written in the result. */
static int plan(const Stack *stack, const Checkout *checkout, const ApplyOptions *options, const Caller *caller,
		Rewrites *rewrites, ApplyResult *result, Error *error)
{
	ChangeSet *changes = &result->written.changes;

	if (unapplied_find(stack, &stack->state, NULL, &result->written, error) < 0 ||
	    rewrites_plan(stack, checkout, &result->written, options, rewrites, error) < 0)
		return -1;
	if (options->resolution && rewrites->changes.count == 0) {
		error_set(error, ERROR_NOT_FOUND, "no collision of one file is open at '%s'",
			  options->resolution->path);
		return error_hint(error,
				  "settle a rename or a directory with 'ephrun apply --take head|checkout PATH'");
	}
	/* With markers about, --take settles one file at a time. */
	if (checkout->collisions.count > 0 && rewrites->changes.count == 0 && !options->markers)
		return error_set(error, ERROR_CONFLICT, "the checkout collides with head");
	if (renames_detect(changes, error) < 0 || hold_back(stack, checkout, options, caller, result, error) < 0 ||
	    find_obstacles(stack, checkout, changes, &result->obstacles, error) < 0)
		return -1;
	if (result->obstacles.count > 0)
		return error_set(error, ERROR_CONFLICT, "the checkout collides with head");
	ARRAY_FOREACH(rewrite, &rewrites->changes) {
		Change *held = changes_find(&result->held, rewrite->path);

		changes_add(changes, rewrite->path, &rewrite->before, &rewrite->after);
		if (held && !held->renamed_from && !held->renamed_to) {
			change_clear(held);
			changes_sort(&result->held);
		}
	}
	changes_sort(changes);
	return 0;
}

int apply_head(Stack *stack, Checkout *checkout, const ApplyOptions *options, const Caller *caller, ApplyResult *result,
	       Error *error)
{
	_cleanup_(sync_result_clear) SyncResult synced = { 0 };
	_cleanup_(rewrites_clear) Rewrites rewrites = { 0 };
	const ChangeSet *changes = &result->written.changes;
	SyncOptions sync = options->sync;

	if (options->automatic && !stack_has_unapplied(stack))
		return 0;
	/* inotify misses writes through mmap and through links from outside, and here they would be overwritten. */
	sync.thorough = true;
	int done = options->automatic && is_undisturbed(stack, checkout, caller)
			   ? 0
			   : sync_checkout(stack, checkout, &sync, caller, &synced, error);
	result->saved = TAKE_POINTER(synced.saved);
	if (done < 0)
		return -1;
	done = plan(stack, checkout, options, caller, &rewrites, result, error);
	if ((sync.take_head || sync.take_checkout) && !synced.settled && rewrites.changes.count == 0)
		caller_warn(caller, "nothing collides at the paths given to --take");
	if (done < 0 || options->dry_run)
		return done;
	if (save_unique(stack, sync.take_head, &rewrites, caller, result, error) < 0 ||
	    rewrites_keep_sides(stack, result->written.seen, &rewrites, error) < 0 ||
	    (checkout->collisions.count == 0 && !options->automatic && marked_forget_all(stack, error) < 0))
		return -1;
	if (changes->count == 0)
		return result->held.count == 0 ? record_nothing_waits(stack, error) : 0;
	if (write_changes(stack, checkout, caller, changes, &rewrites, error) < 0)
		return -1;
	/* To read the rewritten files as the user's edits, or as marked. */
	return rewrites.changes.count > 0
		       ? sync_checkout(stack, checkout, &(SyncOptions){ .any_branch = sync.any_branch }, caller, NULL,
				       error)
		       : 0;
}

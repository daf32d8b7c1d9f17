#include "overlay/export/work.h"

#include <inttypes.h>

#include "overlay/inflation.h"
#include "overlay/merge/content.h"
#include "overlay/merge/renames.h"

void work_clear(Work *work)
{
	ARRAY_FOREACH(step, work) {
		free(step->session);
		free(step->message);
		changes_clear(&step->changes);
		strlist_clear(&step->paths);
	}
	free(work->items);
	workspace_list_clear(&work->line);
	capture_clear(&work->capture);
	tree_free(work->mounted);
	past_clear(&work->past);
}

int work_open(Work *work, const Stack *stack, Error *error)
{
	work->applied = stack->state.applied;
	return past_open(&work->past, stack, error);
}

/* What a session had published before a fork is the fork's work too. */
static bool is_own(const Work *work, const RevisionRecord *record)
{
	ARRAY_FOREACH(own, &work->line)
		if (text_equal(record->session, own->name) && record->time_ms >= own->created_ms &&
		    (own->closure != CLOSED_STILL || record->time_ms <= own->closed_ms))
			return true;
	return false;
}

static void note_revision(void *context, const RevisionRecord *record)
{
	Work *work = context;
	const Workspace *own = work->line.count ? &work->line.items[work->line.count - 1] : NULL;

	work->oldest = record->revision;
	if (record->revision > work->past.revision || (own && record->time_ms < own->created_ms))
		return;
	work->first = MIN(work->first, record->revision);
	if (!text_equal(record->kind, REVISION_PUBLISH) || (own && !is_own(work, record)))
		return;
	*ARRAY_PUSH(work) = (Step){
		.revision = record->revision,
		.time_ms = record->time_ms,
		.session = xstrdup(record->session),
		.message = xstrdup_or_null(record->message),
	};
}

static int compare_steps(const void *a, const void *b)
{
	return ((const Step *)a)->revision < ((const Step *)b)->revision ? -1 : 1;
}

static int list_content(Step *step, IgnoreRules *rules, Error *error)
{
	ARRAY_FOREACH(change, &step->changes) {
		if (!version_has_content(&change->before) && !version_has_content(&change->after))
			continue;
		ssize_t ignored = rules ? rules_ignore_change(rules, change, error) : 0;
		if (ignored < 0)
			return -1;
		if (!ignored)
			strlist_add(&step->paths, change->path);
	}
	return 0;
}

static int load_publishes(Work *work, IgnoreRules *rules, Error *error)
{
	if (history_list(work->past.stack, INT64_MAX, note_revision, work, error) < 0)
		return -1;
	array_sort(work->items, work->count, sizeof(Step), compare_steps);
	ARRAY_FOREACH(step, work) {
		_cleanup_(changes_clear) ChangeSet unknown = { 0 };

		if (past_changes(&work->past, step->revision, &step->changes, &unknown, error) < 0)
			return -1;
		if (unknown.count == 0) {
			if (list_content(step, rules, error) < 0)
				return -1;
		} else if (work->workspace || step->revision > work->applied) {
			error_set(error, ERROR_NOT_FOUND, "what revision %" PRId64 " changed is no longer kept",
				  step->revision);
			return error_hint(error, HISTORY_TERMS_HINT);
		}
	}
	return 0;
}

int work_load_published(Work *work, LayerId git_layer, const Policy *policy, Error *error)
{
	_cleanup_rules_ IgnoreRules rules = { 0 };

	rules_open(&rules, work->past.stack, git_layer, work->past.head, policy);
	return load_publishes(work, &rules, error);
}

static int load_line(Work *work, Error *error)
{
	Workspace next = *work->workspace;

	/* What relatives have published of their common work is still its work. */
	if (next.base_overrides > 0 && next.base.items[0] == next.inherited_layer) {
		memmove(next.base.items, next.base.items + 1, --next.base.count * sizeof(LayerId));
		next.base_overrides--;
	}
	int found = 1;
	while (found > 0) {
		*ARRAY_PUSH(&work->line) = next;
		found = next.fork_point ? workspace_load(work->past.stack, next.fork_point, &next, error) : 0;
	}
	return found;
}

int work_load_session(Work *work, const Workspace *workspace, const GitRunner *runner, const Caller *caller,
		      Error *error)
{
	_cleanup_(changes_clear) ChangeSet left_out = { 0 };
	const CaptureOptions options = { .runner = runner, .left_out = &left_out };
	const Stack *stack = work->past.stack;

	work->workspace = workspace;
	work->first = workspace->mounted_revision + 1;
	work->mounted = stack_tree(stack, &workspace->mounted, error);
	if (!work->mounted || load_line(work, error) < 0 ||
	    capture_workspace(stack, &work->line.items[0], &options, caller, &work->capture, error) < 0 ||
	    inflation_check_links(&work->capture.changes, error) < 0 ||
	    load_publishes(work, &work->capture.rules, error) < 0)
		return -1;
	if (work->oldest > workspace->mounted_revision + 1)
		caller_warn(caller,
			    "the session is older than the history, so what it published before revision %" PRId64
			    " is not exported",
			    work->oldest);
	Step *last = ARRAY_PUSH(work);
	last->changes = TAKE_STRUCT(work->capture.changes);
	if (list_content(last, NULL, error) < 0)
		return -1;
	/* These count only where one of its commits has them. */
	ARRAY_FOREACH(change, &left_out)
		changes_take(&last->changes, change);
	changes_sort(&last->changes);
	return 0;
}

void work_list_paths(const Work *work, StringList *paths)
{
	ARRAY_FOREACH(step, work)
		strlist_add_all(paths, &step->paths);
	strlist_sort_paths(paths);
}

int work_merge(const Version *from, const Version *to, const Version *ours, Version *merged, Error *error)
{
	const Version *const versions[SIDE_COUNT] = { [SIDE_OURS] = ours, [SIDE_THEIRS] = to, [SIDE_BASE] = from };
	const Site site = { .input = &(MergeInput){ .our_label = "base", .their_label = "work" } };
	Trouble trouble = { 0 };
	int untouched = version_equal(from, ours, error);

	if (untouched != 0) {
		*merged = version_copy(to);
		return untouched;
	}
	if (!version_has_content(ours) || ours->kind != to->kind)
		return ours->kind == to->kind;
	int result = content_merge(&site, versions, merged, &trouble, error);
	conflict_clear(&trouble.conflict);
	return result < 0 ? -1 : !trouble.found;
}

static int join_path(const Work *work, const char *path, ChangeSet *changes, StringList *conflicts, Error *error)
{
	_cleanup_(version_clear) Version now = { 0 };
	const Version *first = NULL;

	ARRAY_FOREACH(step, work) {
		const Change *change = changes_find(&step->changes, path);
		_cleanup_(version_clear) Version next = { 0 };

		if (!change)
			continue;
		if (!first) {
			first = &change->before;
			now = version_copy(&change->after);
			continue;
		}
		int merged = work_merge(&change->before, &change->after, &now, &next, error);
		if (merged <= 0) {
			strlist_add(conflicts, path);
			return merged;
		}
		version_clear(&now);
		now = TAKE_STRUCT(next);
	}
	int same = first ? version_equal(first, &now, error) : 1;
	if (same == 0)
		changes_add(changes, path, first, &now);
	return MIN(same, 0);
}

int work_join(const Work *work, ChangeSet *changes, StringList *conflicts, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };

	work_list_paths(work, &paths);
	strlist_add_ancestors(&paths);
	ARRAY_FOREACH(path, &paths)
		if (join_path(work, *path, changes, conflicts, error) < 0)
			return -1;
	return renames_detect(changes, error);
}

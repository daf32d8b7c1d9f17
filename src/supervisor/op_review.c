/* The operations that show work: status, diff and history. */
#include "overlay/history.h"
#include "overlay/merge/patch.h"
#include "overlay/merge/renames.h"
#include "overlay/unapplied.h"
#include "overlay/units/offer.h"
#include "overlay/unresolved.h"
#include "src/supervisor/exec/running.h"
#include "src/supervisor/facility.h"
#include "src/supervisor/fork/still.h"
#include "src/supervisor/inside.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/render.h"
#include "src/supervisor/repair/copies.h"
#include "src/supervisor/reviewed.h"
#include "src/supervisor/session.h"

#define HISTORY_DEFAULT 1000

/* Takes the changes of a session, or with @session NULL those that wait to be applied. */
typedef int Reviewer(Request *request, const ChangeSet *changes, Session *session, Capture *capture, Error *error);

static int review_session(Request *request, const char *name, Reviewer *reviewer, Error *error)
{
	_cleanup_session_ Session *session = session_acquire(request->sandbox, name, error);
	_cleanup_capture_ Capture capture = { 0 };
	_cleanup_(unit_offer_clear) UnitOffer dependencies = { 0 };
	SessionRunner runner;
	const CaptureOptions options = { .runner = session_runner(&runner, request, session) };

	if (!session || session_mend(request, session, error) < 0 || still_inherit(request, session, error) < 0 ||
	    capture_workspace(request->sandbox->stack, &session->workspace, &options, &request->caller, &capture,
			      error) < 0 ||
	    renames_detect(&capture.changes, error) < 0 ||
	    unit_offer_find(&dependencies, request->sandbox->stack, &capture, NULL, request->caller.policy, error) < 0)
		return -1;
	facilities_warn_of_loss(request, session);
	if (request->operation->id == OPERATION_DIFF)
		units_mention(&dependencies.units, &request->caller);
	/* A caller from inside is such a command itself. */
	if (request->operation->id == OPERATION_STATUS && !request_is_from_inside(request))
		running_warn(request, session,
			     "still runs, so its work may be half done; a publish that closes the session ends it");
	return reviewer(request, &capture.changes, session, &capture, error);
}

static int review(Request *request, Reviewer *reviewer, Error *error)
{
	_cleanup_(unapplied_clear) Unapplied unapplied = { 0 };
	const char *name = json_get_string(request->params, "session");
	Sandbox *sandbox = request->sandbox;

	if (name)
		return review_session(request, name, reviewer, error);
	if (!sandbox)
		return reviewer(request, &unapplied.changes, NULL, NULL, error);
	HOLD(&sandbox->stack_lock);
	request_try_sync(request);
	if (unapplied_find(sandbox->stack, &sandbox->stack->state, NULL, &unapplied, error) < 0 ||
	    renames_detect(&unapplied.changes, error) < 0)
		return -1;
	return reviewer(request, &unapplied.changes, NULL, NULL, error);
}

static bool changes_touch(const ChangeSet *changes, char **path)
{
	const StringList one = { .items = path, .count = 1 };

	ARRAY_FOREACH(change, changes)
		if (strlist_covers_path(&one, change->path) ||
		    (change->renamed_from && strlist_covers_path(&one, change->renamed_from)))
			return true;
	return false;
}

/* A mistyped path must not pass for one that is unchanged. */
static int read_paths(Request *request, const ChangeSet *changes, StringList *paths, Error *error)
{
	if (request->sandbox && request_paths(request, "paths", paths, error) < 0)
		return -1;
	ARRAY_FOREACH(path, paths)
		if (!changes_touch(changes, path))
			caller_warn(&request->caller, "no change lies at or under '%.100s'", **path ? *path : ".");
	return 0;
}

static int describe_session(Request *request, Session *session, Capture *capture, Json *conflicts, Error *error)
{
	_cleanup_(conflict_list_clear) ConflictList unresolved = { 0 };
	Sandbox *sandbox = session->sandbox;

	if (unresolved_load(sandbox->stack, &session->workspace, capture->view, &unresolved, error) < 0)
		return -1;
	render_conflicts(conflicts, sandbox->stack, &unresolved, RIVAL_UNRESOLVED, &session->workspace);
	json_set(request->result, "skipped", render_skipped(&capture->skipped));
	json_set_string(request->result, "session", session->name);
	json_set_integer(request->result, "base_revision", session->workspace.base_revision);
	lock_take(&sandbox->stack_lock);
	request_try_sync(request);
	json_set_integer(request->result, "revision", sandbox->stack->state.revision);
	pthread_mutex_unlock(&sandbox->stack_lock);
	overlaps_tell(session, OVERLAPS_FULL, request->result);
	return 0;
}

static int show_status(Request *request, const ChangeSet *changes, Session *session, Capture *capture, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	const Sandbox *sandbox = request->sandbox;

	if (read_paths(request, changes, &paths, error) < 0)
		return -1;
	json_set_integer(request->result, "revision", sandbox && !session ? sandbox->stack->state.revision : 0);
	json_set(request->result, "changes", render_changes(changes, &paths));
	json_set(request->result, "skipped", json_new(JSON_ARRAY));
	json_set(request->result, "overlaps", json_new(JSON_ARRAY));
	Json *conflicts = json_set(request->result, "conflicts", json_new(JSON_ARRAY));
	if (session)
		return describe_session(request, session, capture, conflicts, error);
	if (sandbox)
		render_conflicts(conflicts, sandbox->stack, &sandbox->checkout->collisions, RIVAL_UNAPPLIED, NULL);
	return 0;
}

int op_status(Request *request, Error *error)
{
	return review(request, show_status, error);
}

static int show_diff(Request *request, const ChangeSet *changes, _unused_ Session *session, _unused_ Capture *capture,
		     Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(buffer_clear) Buffer patch = { 0 };
	_cleanup_(copies_clear) Copies copies = COPIES_NONE;

	if (read_paths(request, changes, &paths, error) < 0 || copies_open(&copies, request, error) < 0)
		return -1;
	if (!copies.path && patch_write(changes, &paths, PATCH_MAX, &patch, error) < 0)
		return error->code == ERROR_LIMIT
			       ? error_hint(error, "ask for fewer files: ephrun diff [NAME] -- PATH...")
			       : -1;
	json_set(request->result, "patch", json_new_bytes(buffer_text(&patch), patch.size));
	_cleanup_free_ char *digest = reviewed_digest(&patch);
	json_set_string(request->result, "sha256", digest);
	Json *rendered = json_set(request->result, "changes", render_changes(changes, &paths));
	return copies.path ? copies_add_changes(&copies, changes, rendered, error) : 0;
}

int op_diff(Request *request, Error *error)
{
	return review(request, show_diff, error);
}

static void add_revision(void *context, const RevisionRecord *record)
{
	const Request *request = context;
	Json *item = json_append(json_get(request->result, "revisions"), json_new(JSON_OBJECT));

	json_set_integer(item, "revision", record->revision);
	json_set_string(item, "kind", record->kind);
	if (record->session)
		json_set_string(item, "session", record->session);
	if (record->message)
		json_set_string(item, "message", record->message);
	json_set_integer(item, "time_ms", record->time_ms);
	json_set_integer(item, "files", record->files);
	json_set_boolean(item, "applied",
			 !record->session || record->revision <= request->sandbox->stack->state.applied);
}

int op_history(Request *request, Error *error)
{
	const Json *limit = json_get(request->params, "limit");

	json_set(request->result, "revisions", json_new(JSON_ARRAY));
	if (!request->sandbox)
		return 0;
	HOLD(&request->sandbox->stack_lock);
	request_try_sync(request);
	return history_list(request->sandbox->stack,
			    limit && limit->type == JSON_INTEGER ? limit->integer : HISTORY_DEFAULT, add_revision,
			    request, error);
}

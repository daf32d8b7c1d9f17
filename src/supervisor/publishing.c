#include "src/supervisor/publishing.h"

#include "src/supervisor/exec/running.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/render.h"

static void explain_conflicts(Request *request, const Session *session, const Publish *publish, Error *error)
{
	const char *name = session->name;
	Json *conflicts = json_new(JSON_ARRAY);

	render_conflicts(conflicts, session->sandbox->stack, &publish->conflicts,
			 publish->unresolved ? RIVAL_UNRESOLVED : RIVAL_HEAD, &session->workspace);
	render_refusal(request, conflicts, error);
	const Conflict *first = &publish->conflicts.items[0];
	_cleanup_free_ char *path = render_path_word(request, first->path);
	if (publish->in_unit)
		error_hint(error,
			   "ignored files are not merged: choose one side with 'ephrun update %s --take head|session "
			   "%s', and publish again",
			   name, path);
	else if (!publish->unresolved)
		error_hint(error, "run 'ephrun update %s', %s and publish again", name,
			   first->markers ? "fix the marked lines" : "settle what it reports");
	else
		error_hint(error, "%s, or take one side whole: ephrun update %s --take head|session %s",
			   first->markers ? "fix the marked lines in the session"
					  : "edit the file in the session, touch it to keep it as it is",
			   name, path);
}

static void explain_reverts(Request *request, const Publish *publish, Error *error)
{
	size_t more = publish->reverted.count - 1;
	_cleanup_free_ char *others = more > 0 ? xasprintf(" and %zu more path%s", more, plural(more)) : xstrdup("");

	error_set(error, ERROR_WOULD_REVERT,
		  "%s%s went back to git's version, which would erase someone else's uncommitted work",
		  publish->reverted.items[0], others);
	error_hint(
		error,
		"undo that in the session ('git stash pop', if it was stashed), or pass --allow-revert if it is meant");
	request->details = json_new(JSON_OBJECT);
	json_set(request->details, "paths", json_new_strings(&publish->reverted));
}

/* For the history: each command, when it ran and how it ended. */
static char *list_commands(const Session *session, Error *error)
{
	_cleanup_json_ Json *commands = json_new(JSON_ARRAY);
	Buffer text = { 0 };

	if (command_record_describe(session->sandbox->stack->db, session->id, session->name, 0, false, commands,
				    error) < 0)
		return NULL;
	json_write(&text, commands);
	return buffer_take(&text);
}

static int commit(Request *request, Session *session, const PublishOptions *options, Publish *publish, Json *result,
		  Error *error)
{
	Sandbox *sandbox = session->sandbox;
	HOLD_STACK(request);

	if (publish->capture.changes.count > 0 &&
	    request_sync(request, &(SyncOptions){ .any_branch = options->any_branch }, NULL, error) < 0)
		return -1;
	sandbox_want_tidy(sandbox, TIDY_COLLECT);
	if (publish_commit(sandbox->stack, sandbox->checkout, &session->workspace, options, &request->caller, publish,
			   error) < 0)
		return -1;
	json_set_string(result, "session", session->name);
	json_set_integer(result, "revision", sandbox->stack->state.revision);
	return 0;
}

static void warn_of_moved_submodules(Request *request, const SkippedList *skipped)
{
	ARRAY_FOREACH(entry, skipped)
		if (entry->reason == SKIP_SUBMODULE_COMMIT)
			caller_warn(
				&request->caller,
				"the repository %s is at another commit in the session; its files are published, but "
				"not that move, so git will show it as modified until you check that commit out there",
				entry->path);
}

static void note_failure(const Request *request, const Session *session, const Error *error)
{
	const Event event = {
		.name = error_code_is_refusal(error->code) ? "publish.refused" : "publish.failed",
		.operation = request->caller.operation,
		.session = session->name,
		.code = error_code_name(error->code),
		.detail = error->message,
	};

	journal_note(session->sandbox, &event);
}

int publishing_run(Request *request, Session *session, PublishOptions *options, Json *result, Error *error)
{
	_cleanup_(session_thaw) Session *frozen = NULL;
	_cleanup_(publish_clear) Publish publish = { 0 };
	_cleanup_free_ char *commands = list_commands(session, error);
	SessionRunner runner;

	options->capture.runner = session_runner(&runner, request, session);
	options->commands = commands;
	if (!commands || session_mend(request, session, error) < 0 ||
	    IN_PHASE(&request->caller, "freeze", session_freeze(&frozen, session, error)) < 0 ||
	    publish_prepare(session->sandbox->stack, &session->workspace, options, &request->caller, &publish, error) <
		    0 ||
	    commit(request, session, options, &publish, result, error) < 0) {
		if (error->code == ERROR_CONFLICT && publish.conflicts.count > 0)
			explain_conflicts(request, session, &publish, error);
		else if (error->code == ERROR_WOULD_REVERT && publish.reverted.count > 0)
			explain_reverts(request, &publish, error);
		note_failure(request, session, error);
		return error_context(error, "cannot publish %s", session->name);
	}
	if (!options->keep) {
		running_warn(request, session,
			     "was still running and has been ended: what it had written so far is published");
		session_unlist(session);
	}
	warn_of_moved_submodules(request, &publish.capture.skipped);
	json_set(result, "changes", render_changes(&publish.capture.changes, NULL));
	json_set(result, "skipped", render_skipped(&publish.capture.skipped));
	json_set_boolean(result, "closed", !options->keep);
	return 0;
}

static void explain_collisions(Request *request, const ApplyResult *applied, Error *error)
{
	const Sandbox *sandbox = request->sandbox;
	const ConflictList *collisions = &sandbox->checkout->collisions;
	Json *conflicts = json_new(JSON_ARRAY);

	render_conflicts(conflicts, sandbox->stack, collisions, RIVAL_UNAPPLIED, NULL);
	render_conflicts(conflicts, sandbox->stack, &applied->obstacles, RIVAL_OBSTACLE, NULL);
	render_refusal(request, conflicts, error);
	if (collisions->count == 0) {
		error_hint(error, "move it away or make it readable, and apply again");
		return;
	}
	_cleanup_free_ char *path = render_path_word(request, collisions->items[0].path);
	error_hint(error,
		   "edit the checkout so that it no longer collides, or take one side whole: ephrun apply --take "
		   "head|checkout %s",
		   path);
}

int publishing_apply(Request *request, const ApplyOptions *options, Json *result, Error *error)
{
	_cleanup_(apply_result_clear) ApplyResult applied = { 0 };
	Sandbox *sandbox = request->sandbox;
	HOLD_STACK(request);

	sandbox_want_tidy(sandbox, TIDY_FLUSH | TIDY_COLLECT);
	int done = apply_head(sandbox->stack, sandbox->checkout, options, &request->caller, &applied, error);
	if (done < 0 && applied.saved)
		caller_warn(&request->caller, "the checkout's versions that head is to replace are saved in %s",
			    applied.saved);
	if (done < 0 && error->code == ERROR_CONFLICT &&
	    sandbox->checkout->collisions.count + applied.obstacles.count > 0)
		explain_collisions(request, &applied, error);
	if (done < 0)
		return error_context(error, "cannot apply");
	json_set_integer(result, "revision", sandbox->stack->state.revision);
	json_set(result, "changes", render_changes(&applied.written.changes, NULL));
	json_set_boolean(result, "dry_run", options->dry_run);
	if (applied.saved)
		json_set_string(result, "saved", applied.saved);
	return 0;
}

#include "src/supervisor/publishing.h"

#include "src/base/fault.h"
#include "src/supervisor/command.h"
#include "src/supervisor/exec/running.h"
#include "src/supervisor/facility.h"
#include "src/supervisor/fork/still.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/queue/checks.h"
#include "src/supervisor/queue/queue.h"
#include "src/supervisor/render.h"
#include "src/supervisor/repair/automatic.h"
#include "src/supervisor/spare.h"

static void explain_conflicts(Request *request, const Session *session, const Publish *publish, Error *error)
{
	const char *name = session->name;
	Json *conflicts = json_new(JSON_ARRAY);

	render_conflicts(conflicts, session->sandbox->stack, &publish->conflicts,
			 publish->unresolved ? RIVAL_UNRESOLVED : RIVAL_HEAD, &session->workspace);
	render_refusal(request, conflicts, error);
	const Conflict *first = &publish->conflicts.items[0];
	_cleanup_free_ char *path = render_path_word(request, first->path);
	if (publish->in_lock)
		error_hint(error,
			   "two installations are never mixed: run 'ephrun update %s', settle what it reports, install "
			   "again in the session and publish",
			   name);
	else if (publish->in_unit)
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
static char *list_commands(Session *session, Error *error)
{
	_cleanup_json_ Json *commands = json_new(JSON_ARRAY);
	Buffer text = { 0 };

	commands_poll(session);
	if (command_record_describe(session->sandbox->stack->db, session->id, session->name, 0, false, commands,
				    error) < 0)
		return NULL;
	json_write(&text, commands);
	return buffer_take(&text);
}

/* 0 if the queue holds head, so that it has to wait there. */
static int commit_at_once(Request *request, Session *session, const Offer *offer, Verdict *verdict, Error *error)
{
	Sandbox *sandbox = session->sandbox;
	HOLD_STACK(request);
	_cleanup_(batch_clear) Batch batch = { 0 };
	bool has_changes = offer->publish->capture.changes.count > 0;

	if (has_changes && queue_holds_head(sandbox))
		return 0;
	if (has_changes &&
	    request_sync(request, &(SyncOptions){ .any_branch = offer->options->any_branch }, NULL, error) < 0)
		return -1;
	sandbox_want_tidy(sandbox, TIDY_COLLECT);
	if (batch_begin(&batch, sandbox->stack, error) < 0 || batch_add(&batch, sandbox->checkout, offer, error) < 0 ||
	    IN_PHASE(&request->caller, "commit", batch_commit(&batch, sandbox->checkout, NULL, error)) < 0)
		return -1;
	FAULT_POINT("publish.head_moved");
	session->workspace = batch.items[0].workspace;
	verdict->revision = batch.revision;
	return 1;
}

static void warn_of_closing(Request *request, Session *session)
{
	running_warn(request, session, "was still running and has been ended: what it had written so far is published");
}

/* The publish is done, so nobody will try it again if init dies just now. */
static int freeze_to_close(Request *request, Session *session, Session **frozen, Error *error)
{
	if (session_mend(request, session, error) == 0 && session_freeze(frozen, session, error) == 0)
		return 0;
	if (!session->runtime || commands_poll(session) || session_mend(request, session, error) < 0)
		return -1;
	return session_freeze(frozen, session, error);
}

/* It went on while it waited, and what it wrote since is in no revision. */
static int close_if_unchanged(Request *request, Session *session, const CaptureOptions *options, Error *error)
{
	_cleanup_(session_thaw) Session *frozen = NULL;
	_cleanup_capture_ Capture capture = { 0 };

	if (session->closed)
		return 0;
	if (freeze_to_close(request, session, &frozen, error) < 0 ||
	    capture_workspace(session->sandbox->stack, &session->workspace, options, &request->caller, &capture,
			      error) < 0)
		return -1;
	if (capture.changes.count > 0)
		return error_set(error, ERROR_BUSY,
				 "it changed %s while it waited for its check, and that is not published",
				 capture.changes.items[capture.changes.count - 1].path);
	warn_of_closing(request, session);
	return session_close(request, session, CLOSED_PUBLISHED, error);
}

void publishing_close(Request *request, Session *session)
{
	SessionRunner runner;
	const CaptureOptions options = { .runner = session_runner(&runner, request, session) };
	Error error;

	if (close_if_unchanged(request, session, &options, &error) < 0)
		caller_warn(&request->caller, "%s stays open: %s", session->name, error.message);
}

static int commit_checked(Request *request, Session *session, const Offer *offer, const StringList *checks,
			  Verdict *verdict, Error *error)
{
	PublishOptions keeping = *offer->options;
	Offer queued = *offer;

	keeping.keep = true;
	queued.options = &keeping;
	FAULT_POINT("publish.sealed");
	if (queue_publish(request, session, &queued, checks, verdict, error) < 0)
		return -1;
	if (publish_closes(offer->publish, offer->options) &&
	    close_if_unchanged(request, session, &keeping.capture, error) < 0)
		caller_warn(&request->caller, "%s stays open: %s", session->name, error->message);
	return 0;
}

static int offer_once(Request *request, Session *session, const Offer *offer, const char *check, Verdict *verdict,
		      Error *error)
{
	_cleanup_(strlist_clear) StringList checks = { 0 };
	_cleanup_(session_thaw) Session *frozen = NULL;
	Stack *stack = session->sandbox->stack;
	Publish *publish = offer->publish;

	if (queue_check_absent(session, error) < 0 || checks_list(request, check, &checks, error) < 0 ||
	    session_mend(request, session, error) < 0 || still_inherit(request, session, error) < 0 ||
	    IN_PHASE(&request->caller, "freeze", session_freeze(&frozen, session, error)) < 0 ||
	    publish_prepare(stack, &session->workspace, offer->options, &request->caller, publish, error) < 0 ||
	    publish_seal_units(stack, publish, &request->caller, error) < 0)
		return -1;
	FAULT_POINT("publish.captured");
	facilities_review(request, session, &publish->capture.changes);
	if (facilities_permit_publish(request, session, error) < 0)
		return -1;
	bool checked = checks.count > 0 && publish->capture.changes.count > 0;
	if ((checked || !publish_closes(publish, offer->options)) &&
	    IN_PHASE(&request->caller, "flush", publish_flush_session(stack, &session->workspace, publish, error)) < 0)
		return -1;
	int done = checked ? 0 : commit_at_once(request, session, offer, verdict, error);
	if (done > 0 && publish_closes(publish, offer->options)) {
		warn_of_closing(request, session);
		session_unlist(session);
	}
	if (done != 0)
		return MIN(done, 0);
	if (IN_PHASE(&request->caller, "seal", publish_seal(stack, publish, error)) < 0)
		return -1;
	session_thaw(&frozen);
	return commit_checked(request, session, offer, &checks, verdict, error);
}

static int commit(Request *request, Session *session, const Offer *offer, const char *check, Verdict *verdict,
		  Error *error)
{
	while (offer_once(request, session, offer, check, verdict, error) < 0) {
		if (!offer->publish->outdated || error->code != ERROR_BUSY || session->closed)
			return -1;
		publish_clear(offer->publish);
		*offer->publish = (Publish){ 0 };
		json_free(TAKE_POINTER(verdict->check));
	}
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

int publishing_run(Request *request, Session *session, PublishOptions *options, const char *check, Json *result,
		   Error *error)
{
	_cleanup_(publish_clear) Publish publish = { 0 };
	_cleanup_free_ char *commands = list_commands(session, error);
	const Offer offer = { &session->workspace, options, &request->caller, &publish };
	Verdict verdict = { 0 };
	SessionRunner runner;

	options->capture.runner = session_runner(&runner, request, session);
	options->commands = commands;
	options->vet = checks_vet;
	if (!commands || commit(request, session, &offer, check, &verdict, error) < 0) {
		if (error->code == ERROR_CONFLICT && publish.conflicts.count > 0)
			explain_conflicts(request, session, &publish, error);
		else if (error->code == ERROR_WOULD_REVERT && publish.reverted.count > 0)
			explain_reverts(request, &publish, error);
		else if (verdict.check)
			json_set(request->details = json_new(JSON_OBJECT), "check", verdict.check);
		note_failure(request, session, error);
		return error_context(error, "cannot publish %s", session->name);
	}
	if (publish.capture.changes.count > 0)
		facilities_published(session, verdict.revision);
	warn_of_moved_submodules(request, &publish.capture.skipped);
	ARRAY_FOREACH(warning, &publish.dependencies.outdated)
		caller_warn(&request->caller, "%s", *warning);
	json_set_string(result, "session", session->name);
	json_set_integer(result, "revision", verdict.revision);
	json_set(result, "changes", render_changes(&publish.capture.changes, NULL));
	json_set(result, "skipped", render_skipped(&publish.capture.skipped));
	json_set_boolean(result, "closed", session->closed);
	if (publish.partial)
		json_set_integer(result, "remaining", (int64_t)render_count_changes(&publish.left));
	if (verdict.check)
		json_set(result, "check", verdict.check);
	if (publish.capture.changes.count > 0)
		automatic_apply(request, result);
	if (publish.capture.changes.count > 0 && session->closed)
		spare_follow_head(request->sandbox);
	return 0;
}

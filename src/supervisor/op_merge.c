/* The operations that move work into head and out to the checkout: publish, apply and sync. */
#include "overlay/history.h"
#include "src/supervisor/applying.h"
#include "src/supervisor/exec/grace.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/publishing.h"
#include "src/supervisor/render.h"
#include "src/supervisor/repair/automatic.h"
#include "src/supervisor/retry.h"
#include "src/supervisor/reviewed.h"

/* After a check, closing is a step of its own, which the crash may have come before. 1 if the session is closed. */
static int finish_closing(Request *request, const char *name, Error *error)
{
	if (json_get_boolean(request->params, "keep") || json_count(json_get(request->params, "paths")) > 0)
		return 0;
	_cleanup_session_ Session *session = session_acquire(request->sandbox, name, error);
	int gone = session ? retry_name_has_passed_on(request, name, error) : 1;

	if (gone != 0)
		return gone;
	if (!session->ephemeral && !session->ticket)
		publishing_close(request, session);
	return session->closed;
}

/* 1 if a crash came between this very publish and its answer. */
static int find_earlier_publish(Request *request, Error *error)
{
	_cleanup_(changes_clear) ChangeSet changes = { 0 };
	_cleanup_(deed_clear) Deed closing = { 0 };
	const char *name = json_get_string(request->params, "session");
	Revision revision = 0;

	if (!request->key.retry || !request->sandbox)
		return 0;
	if (history_find_publish(request->sandbox->stack, request->operation_id.text, &revision, &changes, error) < 0)
		return -1;
	int closed = retry_find_deed(request, "session.closed", &closing, error);
	if (closed < 0 || (revision == 0 && !closed))
		return closed;
	if (!closed && (closed = finish_closing(request, name, error)) < 0)
		return -1;
	json_set_string(request->result, "session", name);
	json_set_integer(request->result, "revision", revision ? revision : closing.revision);
	json_set(request->result, "changes", render_changes(&changes, NULL));
	json_set(request->result, "skipped", json_new(JSON_ARRAY));
	json_set_boolean(request->result, "closed", closed);
	if (revision)
		automatic_apply(request, request->result);
	return 1;
}

static int publish(Request *request, Error *error)
{
	_cleanup_session_ Session *session =
		IN_PHASE(&request->caller, "lock session",
			 session_acquire(request->sandbox, json_get_string(request->params, "session"), error));
	_cleanup_(strlist_clear) StringList include = { 0 };
	_cleanup_(strlist_clear) StringList paths = { 0 };
	PublishOptions options = {
		.paths = &paths,
		.capture.include = &include,
		.keep = json_get_boolean(request->params, "keep"),
		.allow_revert = json_get_boolean(request->params, "allow_revert"),
		.any_branch = json_get_boolean(request->params, "any_branch"),
		.message = json_get_string(request->params, "message"),
		.reviewed = json_get_string(request->params, "reviewed"),
		.verify = reviewed_verify,
	};

	if (!session || request_paths(request, "include", &include, error) < 0 ||
	    request_paths(request, "paths", &paths, error) < 0)
		return -1;
	if (strlist_has_path(&include, ""))
		return error_set(error, ERROR_USAGE,
				 "--include takes an ignored file or directory, not the whole project");
	/* Its files would not outlast a close, so it stays open until its command ends. */
	options.keep |= session->ephemeral;
	return publishing_run(request, session, &options, json_get_string(request->params, "check"), request->result,
			      error);
}

int op_publish(Request *request, Error *error)
{
	const ApplyOptions options = { .sync.any_branch = json_get_boolean(request->params, "any_branch") };
	_cleanup_(strlist_clear) StringList names = { 0 };
	int earlier = find_earlier_publish(request, error);

	/* No signal is sent, since a publish that is refused leaves the session as it was. */
	strlist_add(&names, json_get_string(request->params, "session"));
	if (earlier == 0 && grace_continues(request, &names, 0, op_publish))
		return REQUEST_PASSED_ON;
	if (earlier < 0 || (!earlier && publish(request, error) < 0))
		return -1;
	if (!json_get_boolean(request->params, "apply"))
		return 0;
	_cleanup_json_ Json *applied = json_new(JSON_OBJECT);
	if (applying_run(request, &options, applied, error) < 0)
		json_set(request->result, "apply_error", request_failure(request, error));
	else
		json_set(request->result, "applied", TAKE_POINTER(applied));
	return 0;
}

int op_apply(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	const ApplyOptions options = {
		.sync.any_branch = json_get_boolean(request->params, "any_branch"),
		.sync.take_head = request_if_taking(request, "head", &paths),
		.sync.take_checkout = request_if_taking(request, "checkout", &paths),
		.markers = json_get_boolean(request->params, "markers"),
		.dry_run = json_get_boolean(request->params, "dry_run"),
	};

	if (request->sandbox && request->sandbox->ready)
		return request_paths(request, "paths", &paths, error) < 0
			       ? -1
			       : applying_run(request, &options, request->result, error);
	json_set_integer(request->result, "revision", 0);
	json_set(request->result, "changes", json_new(JSON_ARRAY));
	json_set(request->result, "conflicts", json_new(JSON_ARRAY));
	json_set_boolean(request->result, "dry_run", options.dry_run);
	return 0;
}

int op_sync(Request *request, Error *error)
{
	_cleanup_(sync_result_clear) SyncResult result = { 0 };
	const SyncOptions options = { .thorough = true, .any_branch = json_get_boolean(request->params, "any_branch") };
	Sandbox *sandbox = request->sandbox;
	HOLD_STACK(request);

	if (request_sync(request, &options, &result, error) < 0)
		return error_context(error, "cannot sync");
	json_set_integer(request->result, "revision", sandbox->stack->state.revision);
	json_set(request->result, "changes", render_changes(&result.changes, NULL));
	render_conflicts(json_set(request->result, "conflicts", json_new(JSON_ARRAY)), sandbox->stack,
			 &sandbox->checkout->collisions, RIVAL_UNAPPLIED, NULL);
	return 0;
}

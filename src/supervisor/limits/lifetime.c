#include "src/supervisor/limits/lifetime.h"

#include <sys/statvfs.h>

#include "src/base/clock.h"
#include "src/supervisor/limits/limits.h"
#include "src/supervisor/network/network.h"
#include "src/supervisor/session_terms.h"

#define LABELS_SIZE_MAX (16 * KIB)

static const char *name_in(const Request *request)
{
	return json_get_string(request->params, "workspace_session_id");
}

/* Needs the session's lock. One that waits in the queue is being published, which closes it or not as was asked. */
static void close_if_over(Request *request, Session *session)
{
	Error error;

	if (session->closed || session->ephemeral || session->ticket || !session->terms.lapses ||
	    !limits_have_expired(session))
		return;
	if (session_close(request, session, CLOSED_FINISHED, &error) < 0)
		caller_warn(&request->caller, "cannot close %s, whose time is over: %s", session->name, error.message);
}

bool lifetime_has_closed(const Stack *stack, const Workspace *workspace)
{
	_cleanup_(terms_clear) Terms terms = { 0 };
	Error ignored;

	return workspace->closure == CLOSED_FINISHED &&
	       (session_terms_load(stack, workspace->id, &terms, &ignored) < 0 || terms.lapses);
}

const char *lifetime_closure_name(const Stack *stack, const Workspace *workspace)
{
	return lifetime_has_closed(stack, workspace) ? "expired" : closure_name(workspace->closure);
}

/* What the sessions that have expired hold, if that is past the budget, which deletes none of them; else 0. */
static uint64_t weigh_expired(Request *request)
{
	_cleanup_(workspace_list_clear) WorkspaceList closed = { 0 };
	const Stack *stack = request->sandbox->stack;
	int64_t bytes = 0;
	Error ignored;

	if ((!request->settings && request_load_settings(request, &ignored) < 0) ||
	    workspace_load_all(stack, true, &closed, &ignored) < 0)
		return 0;
	ARRAY_FOREACH(workspace, &closed)
		if (workspace->disk_bytes > 0 && lifetime_has_closed(stack, workspace))
			bytes += workspace->disk_bytes;
	return bytes > request->settings->policy.closed_budget ? (uint64_t)bytes : 0;
}

/* Whoever has just added one is told. */
static void warn_of_expired(Request *request)
{
	uint64_t bytes = request->closed_ms ? weigh_expired(request) : 0;

	if (bytes > 0)
		caller_warn(&request->caller,
			    "sessions that have expired hold %s of disk until the user runs 'ephrun --sandbox %s gc', "
			    "which "
			    "deletes them; 'ls --closed' there lists them",
			    format_size(bytes).text, request->sandbox->id);
}

/* Their work must stay, so all that can keep them from filling the disk is that no more are made. */
static int check_room(Request *request, Error *error)
{
	uint64_t bytes = weigh_expired(request);
	struct statvfs disk;

	/* Some file systems have no size. */
	if (bytes == 0 || fstatvfs(request->sandbox->stack->fd, &disk) < 0 || disk.f_blocks == 0 ||
	    bytes <= (uint64_t)disk.f_bavail * disk.f_frsize)
		return 0;
	error_set(error, ERROR_LIMIT, "sessions that have expired hold %s, which is more than the disk has left",
		  format_size(bytes).text);
	return error_hint(error, "the user can delete them with 'ephrun --sandbox %s gc'", request->sandbox->id);
}

static const Json *labels_in(const Request *request)
{
	const Json *labels = json_get(request->params, "labels");

	return labels && labels->type == JSON_OBJECT ? labels : NULL;
}

int lifetime_prepare(Request *request, Error *error)
{
	_cleanup_(session_list_clear) SessionList sessions = { 0 };

	if (labels_in(request) && json_written_size(labels_in(request)) > LABELS_SIZE_MAX) {
		error_set(error, ERROR_LIMIT, "a session's labels take at most %s", format_size(LABELS_SIZE_MAX).text);
		return error_hint(error, "keep the rest in a file of the session");
	}
	if (json_get_integer(request->params, "lifetime_ms") == 0)
		return 0;
	session_list(request->sandbox, &sessions);
	ARRAY_FOREACH(session, &sessions) {
		if (session_is_hidden(*session)) /* whose lock may be held for long */
			continue;
		HOLD(&(*session)->lock);
		close_if_over(request, *session);
	}
	warn_of_expired(request);
	return check_room(request, error);
}

bool lifetime_drop(Terms *terms)
{
	if (!terms->lapses)
		return false;
	terms->ttl_ms = TAKE(terms->longest_ttl_ms, 0);
	terms->lapses = terms->suspended = 0;
	return true;
}

/* Leaves @terms with a lifetime that does not run, within the time to live that they had without one. */
static void stop_clock(Terms *terms)
{
	lifetime_drop(terms);
	terms->lapses = 1;
	terms->longest_ttl_ms = terms->ttl_ms;
}

static void start_clock(Request *request, const Session *session, Terms *terms)
{
	int64_t asked_ms = MAX(json_get_integer(request->params, "lifetime_ms"), SECOND_MS);

	stop_clock(terms);
	terms->ttl_ms = MAX(wall_ms() - session->workspace.created_ms, 0) + asked_ms;
	if (terms->longest_ttl_ms == 0 || terms->ttl_ms <= terms->longest_ttl_ms)
		return;
	terms->ttl_ms = terms->longest_ttl_ms;
	caller_warn(&request->caller,
		    "%s gets less than %s: the user allows it %s from when it was made, by --ttl or "
		    "the settings",
		    session->name, format_duration(asked_ms).text, format_duration(terms->ttl_ms).text);
}

int lifetime_begin(Request *request, Session *session, Error *error)
{
	_cleanup_(terms_clear) Terms next = terms_copy(&session->terms);
	_cleanup_(buffer_clear) Buffer labels = { 0 };

	if (labels_in(request)) {
		json_write(&labels, labels_in(request));
		replace_string(&next.labels, buffer_take(&labels));
	}
	if (json_get_integer(request->params, "lifetime_ms") > 0)
		start_clock(request, session, &next);
	return terms_equal(&next, &session->terms) ? 0 : session_terms_replace(request, session, &next, error);
}

static Json *describe(const Workspace *workspace, const Terms *terms, const char *state)
{
	_cleanup_free_ char *network = network_summary(terms);
	Json *item = json_new(JSON_OBJECT);
	Error ignored;
	Json *labels = terms->labels ? json_parse(terms->labels, strlen(terms->labels), &ignored) : NULL;

	json_set_string(item, "name", workspace->name);
	json_set_string(item, "state", state);
	json_set_integer(item, "created_ms", workspace->created_ms);
	if (terms->ttl_ms > 0)
		json_set_integer(item, "stops_ms", workspace->created_ms + terms->ttl_ms);
	json_set_string(item, "network", network);
	if (labels)
		json_set(item, "labels", labels);
	return item;
}

static const char *state_of(Session *session)
{
	if (limits_have_expired(session))
		return "expired";
	return session->terms.suspended || session->limits.paused ? "paused" : "open";
}

static void list_open(Request *request, Session *session, Json *array)
{
	HOLD(&session->lock);

	close_if_over(request, session);
	if (!session->closed && !session->ephemeral)
		json_append(array, describe(&session->workspace, &session->terms, state_of(session)));
}

static int list_closed(const Stack *stack, const char *name, Json *array, Error *error)
{
	_cleanup_(terms_clear) Terms terms = { 0 };
	Workspace workspace;
	int found = workspace_load_closed(stack, name, &workspace, error);

	if (found <= 0)
		return found;
	if (session_terms_load(stack, workspace.id, &terms, error) < 0)
		return -1;
	json_set_string(json_append(array, describe(&workspace, &terms, "closed")), "closed_as",
			lifetime_closure_name(stack, &workspace));
	return 0;
}

int op_session_list(Request *request, Error *error)
{
	_cleanup_(session_list_clear) SessionList sessions = { 0 };
	Json *array = json_set(request->result, "sessions", json_new(JSON_ARRAY));
	const char *name = name_in(request);

	if (!request->sandbox)
		return 0;
	session_list(request->sandbox, &sessions);
	ARRAY_FOREACH(session, &sessions)
		if (name ? text_equal((*session)->name, name) : !session_is_hidden(*session))
			list_open(request, *session, array);
	warn_of_expired(request);
	return name && array->count == 0 ? list_closed(request->sandbox->stack, name, array, error) : 0;
}

/* Once init has begun to end a session's processes, a new lifetime must not pass for one that came in time. */
static Session *acquire_in_time(Request *request, Error *error)
{
	_cleanup_session_ Session *session = session_acquire(request->sandbox, name_in(request), error);

	if (!session)
		return NULL;
	session_reap(session);
	if (!limits_have_expired(session))
		return TAKE_POINTER(session);
	close_if_over(request, session);
	error_set(error, ERROR_LIMIT, "the time of the session %s is over", session->name);
	if (session->closed)
		error_hint(error, "'ephrun restore %s' opens it again", session->name);
	else
		error_hint(error, "its files are kept, and 'ephrun extend %s TIME' lets it go on", session->name);
	return NULL;
}

/* The terms come first: a crash in between leaves it paused for all who ask, or renewed and still to be resumed. */
static int change(Request *request, Session *session, const Terms *next, Error *error)
{
	bool paused = next->suspended != 0;

	if (session_terms_replace(request, session, next, error) < 0)
		return error_context(error, "cannot change the lifetime of %s", session->name);
	if (session->terms.ttl_ms > 0)
		json_set_integer(request->result, "stops_ms", limits_expiry(session));
	return session->runtime && session->limits.paused != paused ? limits_pause(request, session, paused, error) : 0;
}

int op_session_renew(Request *request, Error *error)
{
	_cleanup_session_ Session *session = acquire_in_time(request, error);

	if (!session)
		return -1;
	_cleanup_(terms_clear) Terms next = terms_copy(&session->terms);
	start_clock(request, session, &next);
	return change(request, session, &next, error);
}

int op_session_suspend(Request *request, Error *error)
{
	_cleanup_session_ Session *session = acquire_in_time(request, error);

	if (!session)
		return -1;
	_cleanup_(terms_clear) Terms next = terms_copy(&session->terms);
	stop_clock(&next);
	next.suspended = 1;
	return change(request, session, &next, error);
}

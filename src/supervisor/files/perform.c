#include "src/supervisor/files/perform.h"

#include <limits.h>

#include "src/base/path.h"
#include "src/supervisor/exec/one_off.h"
#include "src/supervisor/files/head.h"
#include "src/supervisor/home_user.h"

static int not_publishable(const char *path, const char *cause, Error *error)
{
	error_set(error, ERROR_USAGE, "nothing was changed: %.600s is %s, and so is never published", path, cause);
	return error_hint(error, "give a workspace_session_id to change it within a session");
}

/* Where only a file's new name is left out, as for a tracked file that an ignore rule matches, it would be lost. */
static int check_moved_whole(const Capture *capture, const char *from, const char *to, Error *error)
{
	ARRAY_FOREACH(change, &capture->changes) {
		const char *rest = path_below(change->path, from);

		if (!rest || !version_has_content(&change->before))
			continue;
		_cleanup_free_ char *moved = path_join(to, rest);
		ARRAY_FOREACH(skipped, &capture->skipped) {
			if (!path_below(moved, skipped->path) || changes_find(&capture->changes, moved))
				continue;
			error_set(error, ERROR_USAGE,
				  "nothing was changed: %.400s would be lost, since its new name, %.400s, is %s",
				  change->path, moved, skip_reason_name(skipped->reason));
			return skipped->reason == SKIP_IGNORED
				       ? error_hint(error, "give a workspace_session_id to rename it within a session, "
							   "and publish that with the new name in include")
				       : error_hint(error, "choose another name, or move that file elsewhere first");
		}
	}
	return 0;
}

/* A change that a publish would leave out, wholly or in part, must not pass for done. */
static int check_publishable(Request *request, Session *session, const StringList *places, Error *error)
{
	_cleanup_capture_ Capture capture = { 0 };

	ARRAY_FOREACH(place, places) {
		const char *path = path_below(*place, session_root(session));

		if (!path)
			return not_publishable(*place, "outside the project", error);
		if (path_has_part(path, ".git"))
			return not_publishable(path, "in a git directory", error);
	}
	if (capture_workspace(session->sandbox->stack, &session->workspace, &(CaptureOptions){ 0 }, &request->caller,
			      &capture, error) < 0)
		return -1;
	/* Only a rename has two. */
	if (places->count == 2 && check_moved_whole(&capture, path_below(places->items[0], session_root(session)),
						    path_below(places->items[1], session_root(session)), error) < 0)
		return -1;
	ARRAY_FOREACH(skipped, &capture.skipped) {
		ARRAY_FOREACH(place, places)
			if (path_below(path_below(*place, session_root(session)), skipped->path))
				return not_publishable(skipped->path, skip_reason_name(skipped->reason), error);
		/* It lies within a directory that was moved or removed. */
		caller_warn(&request->caller, "%s is %s, so that part of the change is not published", skipped->path,
			    skip_reason_name(skipped->reason));
	}
	return 0;
}

static int explain_revert(const Request *request, const FileCall *call, Error *error)
{
	size_t count = json_count(json_get(request->details, "paths"));

	error_set(error, ERROR_WOULD_REVERT,
		  "nothing was changed: removing %.600s would erase uncommitted work at %zu path%s", call->path, count,
		  plural(count));
	return error_hint(error,
			  "if that is meant, first remove each file in 'paths' by its own name, without recursive");
}

static int change_head(Request *request, FileCall *call, FileAnswer *answer, Error *error)
{
	_cleanup_json_ Json *published = json_new(JSON_OBJECT);
	_cleanup_session_ Session *session = one_off_begin(request, error);

	if (!session)
		return -1;
	call->flags |= FILE_LOCATE;
	if (runtime_file_call(session->runtime, call, answer, error) < 0 ||
	    check_publishable(request, session, &answer->places, error) < 0) {
		session_delete(session);
		return -1;
	}
	/* The caller means what happens to a path that it named, but may not know what a directory holds. */
	if (one_off_publish(request, session, !(call->flags & FILE_RECURSIVE), published, error) < 0)
		return error->code == ERROR_WOULD_REVERT ? explain_revert(request, call, error) : -1;
	json_set_integer(request->result, "revision", json_get_integer(published, "revision"));
	return 0;
}

int files_perform(Request *request, FileCall *call, FileAnswer *answer, Error *error)
{
	const char *name = json_get_string(request->params, "workspace_session_id");

	if (!*call->path || (call->action == FILE_RENAME && !*call->other))
		return error_set(error, ERROR_USAGE, "a path cannot be empty; the project's root is '.'");
	if (strlen(call->path) >= PATH_MAX || strlen(call->other) >= PATH_MAX)
		return error_set(error, ERROR_LIMIT, "a path has at most %d bytes", PATH_MAX - 1);
	if (!name)
		return request->operation->mutates ? change_head(request, call, answer, error)
						   : head_file_call(request, call, answer, error);
	/* The lock makes calls take turns, with each other and with a publish or an update. */
	_cleanup_session_ Session *session = session_acquire(request->sandbox, name, error);
	if (!session || session_start(request, session, error) < 0)
		return -1;
	if (runtime_file_call(session->runtime, call, answer, error) < 0)
		return -1;
	if (request->operation->mutates)
		overlaps_tell(session, OVERLAPS_BRIEF, request->result);
	return 0;
}

#include "src/supervisor/inside.h"

#include <inttypes.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/extension.h"
#include "src/supervisor/home_user.h"

/* Each makes one call at a time, and counts until that has ended. */
#define VISITORS_MAX 8

void inside_admit(Session *session, int fd)
{
	Supervisor *supervisor = session->sandbox->supervisor;

	if (++session->visitors > VISITORS_MAX) {
		Error error;

		session->visitors--;
		error_set(&error, ERROR_LIMIT, "this session has %d connections to ephrun open, which is the most",
			  VISITORS_MAX);
		error_hint(&error, "try again when one of its calls has ended");
		connection_refuse(fd, &error);
		close(fd);
		return;
	}
	HOLD(&supervisor->visits.lock);
	*ARRAY_PUSH(&supervisor->visits) = (Visit){ session_ref(session), fd };
	supervisor_wake(supervisor);
}

int inside_next(Supervisor *supervisor, Session **session)
{
	HOLD(&supervisor->visits.lock);

	if (supervisor->visits.count == 0) {
		free(TAKE_POINTER(supervisor->visits.items));
		supervisor->visits.capacity = 0;
		return -1;
	}
	const Visit *visit = &supervisor->visits.items[--supervisor->visits.count];
	*session = visit->session;
	return visit->fd;
}

void inside_leave(Session *session)
{
	session->visitors--;
	session_unref(session);
}

void inside_turn_away(Supervisor *supervisor)
{
	Session *session;

	for (int fd; (fd = inside_next(supervisor, &session)) >= 0;) {
		close(fd);
		inside_leave(session);
	}
}

/* By name, so that an argument which an operation gains is refused until it is listed here. */
static const char *const *const allowed[OPERATION_COUNT] = {
	[OPERATION_STATUS] = NAMES("paths"),
	[OPERATION_DIFF] = NAMES("paths"),
	[OPERATION_UPDATE] = NAMES("paths", "take", "abort"),
	[OPERATION_PUBLISH] = NAMES("paths", "include", "keep", "check", "message", "allow_revert"),
};

static bool is_among(const char *const *names, const char *name)
{
	while (*names && !text_equal(*names, name))
		names++;
	return *names;
}

static int check_operation(const Request *request, Session *session, Error *error)
{
	const Operation *operation = request->operation;
	const char *name = json_get_string(request->params, "session");

	if (!allowed[operation->id] || session_is_hidden(session)) {
		error_set(error, ERROR_FORBIDDEN, "%s cannot be used inside %s", operation->name,
			  session_is_hidden(session) ? "a check" : "a session");
		return error_hint(error,
				  "a session has status, diff, update and publish, for itself; to run an ephrun of "
				  "its own, set EPHRUN_HOME");
	}
	if (name && !text_equal(name, session->name) && !text_equal(name, INSIDE_SELF)) {
		error_set(error, ERROR_FORBIDDEN, "this is the session %s, which cannot act on %s", session->name,
			  name);
		return error_hint(error, "leave the name out");
	}
	if (operation->id != OPERATION_PUBLISH || session->may_publish)
		return 0;
	error_set(error, ERROR_FORBIDDEN, "the session %s was not allowed to publish itself", session->name);
	return error_hint(error,
			  "the user can run 'ephrun publish %s' outside, or allow it with 'ephrun run -s %s "
			  "--may-publish -- true'",
			  session->name, session->name);
}

/* The caller's directory is one of the session's, which must not be looked up on the host. */
static Json *absolute_paths(const Session *session, const Json *paths, const char *directory)
{
	Json *absolute = json_new(JSON_ARRAY);

	JSON_FOREACH(path, paths) {
		_cleanup_free_ char *text = *path->string ? path_absolute(directory, path->string) : xstrdup("");

		replace_string(&text, session_usual_place(session, text));
		json_append(absolute, json_new_string(text));
	}
	return absolute;
}

int inside_copy_arguments(const Request *request, const Session *session, const char *const *names, Json *params,
			  Error *error)
{
	const char *directory = json_get_string(request->params, "directory");

	JSON_FOREACH(value, request->params) {
		if (value->type == JSON_NULL || is_among(NAMES("session", "directory", "environment"), value->key))
			continue;
		const Argument *argument = catalog_find_argument(request->operation, value->key);
		if (!is_among(names, value->key)) {
			error_set(error, ERROR_FORBIDDEN, "%s%s cannot be used inside a session",
				  argument->flag ? "--" : "", argument->flag ? argument->flag : argument->name);
			return error_hint(error, "leave it out, or ask the user to run this outside");
		}
		json_set(params, value->key,
			 argument->type == VALUE_PATH
				 ? absolute_paths(session, value,
						  directory && *directory == '/' ? directory : session_root(session))
				 : json_copy(value));
	}
	return 0;
}

int inside_confine(Request *request, Session *session, Error *error)
{
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	/* Not by its name, which another could have by the time that the call is served. */
	_cleanup_free_ char *id = xasprintf(SESSION_BY_ID "%" PRId64, session->id);

	for (const Extension *const *extension = extensions; *extension; extension++) {
		int taken = (*extension)->confine ? (*extension)->confine(request, session, error) : 0;

		if (taken != 0)
			return MIN(taken, 0);
	}
	if (check_operation(request, session, error) < 0 ||
	    inside_copy_arguments(request, session, allowed[request->operation->id], params, error) < 0)
		return -1;
	json_set_string(params, "session", id);
	json_set_string(params, "sandbox_id", session->sandbox->id);
	if (request->operation->id == OPERATION_PUBLISH)
		json_set_boolean(params, "keep", true);
	/* A check gets its PATH from here, so it is the user's and never the session's. */
	HOLD(&session->sandbox->lock);
	if (session->first_environment.count > 0)
		json_set(params, "environment", json_new_strings(&session->first_environment));
	json_free(request->params);
	request->params = TAKE_POINTER(params);
	return 0;
}

static int plan(const Site *site, Blueprint *blueprint, _unused_ Error *error)
{
	const char *program = site->sandbox->supervisor->client_program;

	/* It is missing for a moment in an upgrade, which should not keep sessions from starting. */
	if (program && access(program, X_OK) == 0)
		blueprint_bind(blueprint, program, INSIDE_PROGRAMS "/ephrun", true);
	return 0;
}

static int attach(Session *session, _unused_ bool found, _unused_ Error *error)
{
	session->may_publish = session->terms.may_publish;
	return 0;
}

static int amend(Session *session, const Terms *next, _unused_ Error *error)
{
	session->may_publish = next->may_publish;
	return 0;
}

static int admit(Request *request, Session *session, StringList *variables, _unused_ Error *error)
{
	const char *search_path = strlist_find_variable(&request->environment, "PATH");

	ARRAY_FOREACH(variable, variables)
		if (text_after(*variable, "PATH="))
			search_path = text_after(*variable, "PATH=");
	strlist_take(variables, xasprintf("PATH=%s:" INSIDE_PROGRAMS,
					  search_path && *search_path ? search_path : RUNTIME_DEFAULT_PATH));
	strlist_take(variables, xasprintf("EPHRUN_SESSION=%s", session->name));
	HOLD(&session->sandbox->lock);
	if (session->first_environment.count == 0 && !session->ephemeral)
		strlist_add_all(&session->first_environment, &request->environment);
	return 0;
}

const Facility inside_facility = { .plan = plan, .attach = attach, .amend = amend, .admit = admit };

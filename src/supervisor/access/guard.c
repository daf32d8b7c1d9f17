#include "src/supervisor/access/guard.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/supervisor/access/arguments.h"
#include "src/supervisor/access/grants.h"
#include "src/supervisor/access/permits.h"
#include "src/supervisor/manage/confine.h"

int guard_refuse(Error *error, const char *group, const char *format, ...)
{
	char what[sizeof(error->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	error_set(error, ERROR_FORBIDDEN, "%s needs a token with the group %s", what, group);
	return error_hint(error, "the user can make one with 'ephrun token create NAME --group %s'", group);
}

/* Who watches sees the missions' events, and a scraper must not need a token that can spend. */
static bool may_observe(const Json *access, const Operation *operation)
{
	return (operation->id == OPERATION_MISSION_LS || operation->id == OPERATION_PROJECT_LS) &&
	       access_has_group(access, GROUP_OBSERVABILITY);
}

static int check_operation(const Json *access, const Operation *operation, const Permit *permit, Error *error)
{
	if (!permit->arguments)
		return guard_refuse(error, ACCESS_ADMIN, "%s", operation->name);
	if (!permit->any_group && !access_has_group(access, operation->group) && !may_observe(access, operation))
		return guard_refuse(error, access_group_name(operation->group), "%s", operation->name);
	if (!access_tenant(access) || !operation->global || permit->minds_tenants)
		return 0;
	error_set(error, ERROR_FORBIDDEN, "%s concerns all tenants, and this token is for one", operation->name);
	return error_hint(error, "use a token that was made without --tenant");
}

bool guard_may_call(const Request *request, const Operation *operation, const Route *route)
{
	Error ignored;

	return !guard_holds(request) || (route && check_operation(request_access(request), operation,
								  permit_of(operation, route), &ignored) == 0);
}

/*
 * Where an MCP server has its directory. It is no path, so no project is a token's own; and since traces and keys are
 * kept apart by it, each tenant has another.
 */
static void confine(Request *request)
{
	const char *tenant = access_tenant(request_access(request));
	_cleanup_free_ char *place = tenant ? xasprintf("a token of %s", tenant) : xstrdup("a token");

	json_set_string(request->params, "confined_to", place);
}

/* A checkout's own path stands for its sandbox. Any other is checked before the host is asked what lies there. */
static int check_place(Request *request, Error *error)
{
	Json *params = request->params;
	const char *directory = json_get_string(params, "directory");
	const char *id = json_get_string(params, "sandbox_id");

	if (!directory && !id && !request->operation->global) {
		error_set(error, ERROR_USAGE, "%s needs 'sandbox_id'", request->operation->name);
		return error_hint(error, "sandbox.ls lists those that this token reaches");
	}
	if (!directory)
		return 0;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = registry_find_default(request->supervisor->registry, directory);
	if (request->operation->global || !sandbox || !guard_reaches(request, sandbox))
		return confine_path(request, directory, error);
	if (!id)
		json_set_string(params, "sandbox_id", sandbox->id);
	json_free(json_detach(params, "directory"));
	return 0;
}

/* No stream can come over HTTP, so the output would go nowhere. */
static void capture_output(Request *request)
{
	const Json *given = json_get(request->params, "capture");

	if (catalog_find_argument(request->operation, "capture") && (!given || given->type == JSON_NULL) &&
	    request->stream < 0 && !json_get_boolean(request->params, "detach"))
		json_set_boolean(request->params, "capture", true);
}

int guard_admit(Request *request, const Route *route, Error *error)
{
	const Permit *permit = permit_of(request->operation, route);

	if (!request_access(request))
		return 0;
	if (guard_holds(request)) {
		if (check_operation(request_access(request), request->operation, permit, error) < 0 ||
		    arguments_check(request, permit, error) < 0)
			return -1;
		confine(request);
		if (check_place(request, error) < 0)
			return -1;
	}
	capture_output(request);
	return 0;
}

int guard_request(Request *request, Error *error)
{
	if (!guard_holds(request) || !request->sandbox)
		return 0;
	return grants_check_limits(request, error) < 0 ? -1 : grants_check_session(request, error);
}

int guard_session(Request *request, const Session *session, Error *error)
{
	return guard_holds(request) && request->sandbox ? grants_check_locked_session(request, session, error) : 0;
}

int guard_sandbox(const Request *request, const Sandbox *sandbox, Error *error)
{
	if (guard_reaches(request, sandbox))
		return 0;
	error_set(error, ERROR_NOT_FOUND, "there is no sandbox '%.100s'", sandbox->id);
	return error_hint(error, "'ephrun sandbox ls' lists them");
}

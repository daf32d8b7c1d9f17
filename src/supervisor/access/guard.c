#include "src/supervisor/access/guard.h"

#include "src/supervisor/access/permits.h"

/* No project begins at the root, so a token has none of its own. */
#define NO_PROJECT "/"

static bool is_among(const char *const *names, const char *name)
{
	while (*names && !text_equal(*names, name))
		names++;
	return *names;
}

static int refuse(const char *what, const char *group, Error *error)
{
	error_set(error, ERROR_FORBIDDEN, "%s needs a token with the group '%s'", what, group);
	return error_hint(error, "the user can make one with 'ephrun token create NAME --group %s'", group);
}

static int check_operation(const Request *request, const Permit *permit, Error *error)
{
	const Operation *operation = request->operation;
	const Json *access = request_access(request);

	if (!permit->arguments)
		return refuse(operation->name, ACCESS_ADMIN, error);
	if (!permit->any_group && !access_has_group(access, operation->group))
		return refuse(operation->name, access_group_name(operation->group), error);
	if (!access_tenant(access) || !operation->global || permit->minds_tenants)
		return 0;
	error_set(error, ERROR_FORBIDDEN, "%s concerns all tenants, and this token is for one", operation->name);
	return error_hint(error, "use a token that was made without --tenant");
}

static int check_arguments(const Request *request, const Permit *permit, Error *error)
{
	static const char *const common[] = { ACCESS_ARGUMENT, "sandbox_id", "idempotency_key", NULL };

	JSON_FOREACH(value, request->params) {
		if (value->type == JSON_NULL || is_among(common, value->key) || is_among(permit->arguments, value->key))
			continue;
		_cleanup_free_ char *what = xasprintf("the argument '%s' of %s", value->key, request->operation->name);
		return refuse(what, ACCESS_ADMIN, error);
	}
	return 0;
}

int guard_admit(Request *request, const Route *route, Error *error)
{
	if (!guard_holds(request))
		return 0;
	const Permit *permit = permit_of(request->operation, route);
	if (check_operation(request, permit, error) < 0 || check_arguments(request, permit, error) < 0)
		return -1;
	json_set_string(request->params, "confined_to", NO_PROJECT);
	return 0;
}

int guard_sandbox(const Request *request, const Sandbox *sandbox, Error *error)
{
	if (guard_reaches(request, sandbox))
		return 0;
	error_set(error, ERROR_NOT_FOUND, "there is no sandbox '%.100s'", sandbox->id);
	return error_hint(error, "'ephrun sandbox ls' lists them");
}

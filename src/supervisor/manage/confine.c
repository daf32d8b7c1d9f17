#include "src/supervisor/manage/confine.h"

#include "src/base/path.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/launch.h"
#include "src/supervisor/registry.h"

/* As realpath(), but what does not exist is taken by its text: a refusal then tells nothing of what lies outside. */
static char *resolve(const char *path)
{
	_cleanup_free_ char *existing = xstrdup(path);

	do {
		_cleanup_free_ char *real = path_real(existing);

		if (real) {
			const char *rest = path + strlen(existing);
			return path_absolute(real, rest + strspn(rest, "/"));
		}
		char *slash = strrchr(existing, '/');
		*(slash ? slash : existing) = '\0';
	} while (*existing);
	return path_absolute("/", path);
}

/*
 * NULL if @own can be no project, as the home directory cannot. Nor does it count once a link has taken its place,
 * since an apply can put one there.
 */
static char *own_project(const Request *request, const char *own)
{
	if (guard_holds(request))
		return NULL;
	_cleanup_free_ char *real = text_equal(own, request->directory) ? xstrdup(own) : path_real(own);
	Error ignored;

	if (!text_equal(real, own))
		return NULL;
	return registry_find_root(request->supervisor->registry, own, launch_home(request), confine_reach(request),
				  &ignored);
}

static int list_allowed(const Request *request, StringList *roots, Error *error)
{
	if (access_tenant(request_access(request)))
		return 0;
	_cleanup_settings_ Settings *settings = settings_load(request->supervisor->instance.settings_path, NULL, error);
	if (!settings)
		return -1;
	ARRAY_FOREACH(allowed, &settings->mcp_allow) {
		_cleanup_free_ char *path =
			**allowed == '~' ? xasprintf("%s%s", launch_home(request), *allowed + 1) : xstrdup(*allowed);
		char *real = path_real(path);

		if (real)
			strlist_take(roots, real);
	}
	return 0;
}

int confine_list_roots(const Request *request, const char *own, StringList *roots, Error *error)
{
	char *project = own_project(request, own);

	if (project)
		strlist_take(roots, project);
	return list_allowed(request, roots, error);
}

/* 1 if @path is in reach. The settings are read only for what lies outside the caller's own project. */
static int reaches(const Request *request, const char *own, const char *path, Error *error)
{
	_cleanup_(strlist_clear) StringList allowed = { 0 };
	_cleanup_free_ char *real = text_equal(path, request->directory) ? xstrdup(path) : resolve(path);
	_cleanup_free_ char *project = own_project(request, own);

	if (project && path_below(real, project))
		return 1;
	if (list_allowed(request, &allowed, error) < 0)
		return -1;
	ARRAY_FOREACH(root, &allowed)
		if (path_below(real, *root))
			return 1;
	return 0;
}

static int refuse_token(const Request *request, const char *kind, const char *name, Error *error)
{
	error_set(error, ERROR_FORBIDDEN, "%s %.300s is out of this token's reach", kind, name);
	if (access_tenant(request_access(request)))
		return error_hint(
			error,
			"a tenant's token names no path of the host: use 'sandbox_id', or make an empty sandbox");
	return error_hint(
		error, "name a sandbox by 'sandbox_id'; the user can allow a directory with 'allow = DIR' under [mcp]");
}

/* The refusal speaks of @kind and @name, as the caller knows the thing. */
static int check(const Request *request, const char *path, const char *kind, const char *name, Error *error)
{
	const char *own = json_get_string(request->params, "confined_to");
	int reached = own ? reaches(request, own, path, error) : 1;

	if (reached != 0)
		return reached < 0 ? -1 : 0;
	if (guard_holds(request))
		return refuse_token(request, kind, name, error);
	_cleanup_free_ char *project = own_project(request, own);
	if (project)
		error_set(error, ERROR_FORBIDDEN, "%s %.300s is outside this server's project, %s", kind, name,
			  project);
	else
		error_set(error, ERROR_FORBIDDEN,
			  "%s %.300s is out of reach: this server runs in %s, which is no project", kind, name, own);
	return error_hint(error,
			  "%s; the user can allow one with 'allow = DIR' under [mcp] in %s, or start the server in it",
			  request->operation->id == OPERATION_SANDBOX_CREATE
				  ? "choose a directory from list_workspace_directories"
				  : "pass the sandbox_id of a project that is allowed",
			  request->supervisor->instance.settings_path);
}

int confine_path(const Request *request, const char *path, Error *error)
{
	return check(request, path, "the directory", path, error);
}

int confine_sandbox(const Request *request, const Sandbox *sandbox, Error *error)
{
	const char *own = json_get_string(request->params, "confined_to");

	if (guard_holds(request))
		return guard_sandbox(request, sandbox, error);
	if (sandbox->has_checkout)
		return check(request, sandbox->path, "the sandbox", sandbox->id, error);
	if (!own || text_equal(own, sandbox->maker))
		return 0;
	error_set(error, ERROR_FORBIDDEN, "the sandbox %s has no checkout, and was not made by a server in %s",
		  sandbox->id, own);
	return error_hint(error, "make one of your own with create_sandbox and empty");
}

int confine_record(const Request *request, const char *sandbox_id, const char *checkout, Error *error)
{
	if (!json_get_string(request->params, "confined_to"))
		return 0;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = registry_find_id(request->supervisor->registry, sandbox_id, error);
	if (sandbox)
		return sandbox->has_checkout && !guard_holds(request) ? confine_path(request, checkout, error)
								      : confine_sandbox(request, sandbox, error);
	/* The sandbox is gone, and with it the word on whose it was. */
	if (guard_holds(request))
		return access_reaches_tenant(request_access(request), NULL) ? 0 : -1;
	return *checkout ? confine_path(request, checkout, error) : -1;
}

int confine_place(const Request *request, Error *error)
{
	Registry *registry = request->supervisor->registry;
	const char *id = json_get_string(request->params, "sandbox_id");

	if (!json_get_string(request->params, "confined_to"))
		return 0;
	if (id) {
		_cleanup_(sandbox_unrefp) Sandbox *sandbox = registry_find_id(registry, id, error);
		return sandbox ? confine_sandbox(request, sandbox, error) : -1;
	}
	/* The project may begin above the directory. One that can be no project is refused as such later. */
	_cleanup_free_ char *root =
		registry_find_root(registry, request->directory, launch_home(request), confine_reach(request), error);
	return confine_path(request, root ? root : request->directory, error);
}

int confine_request(const Request *request, Error *error)
{
	if (request->operation->id == OPERATION_SHUTDOWN && json_get_string(request->params, "confined_to")) {
		error_set(error, ERROR_FORBIDDEN, "a shutdown would stop the sessions of other projects too");
		return error_hint(error, "the user can run 'ephrun shutdown'");
	}
	return request->sandbox ? confine_sandbox(request, request->sandbox, error) : 0;
}

/* The operations that find projects, and make and describe their sandboxes. */
#include "runtime/image/store.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/manage/confine.h"
#include "src/supervisor/manage/handlers.h"
#include "src/supervisor/manage/head.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/usage/activity.h"
#include "src/supervisor/usage/budget.h"

/* A global operation is not given its caller's place, so it takes that itself. NULL if the caller names none. */
static const char *take_place(Request *request)
{
	const char *directory = json_get_string(request->params, "directory");

	json_get_strings(request->params, "environment", &request->environment);
	if (request->environment.count == 0)
		strlist_add_all(&request->environment, &request->supervisor->environment);
	return directory ? directory : json_get_string(request->params, "confined_to");
}

/* The real path of the directory that the caller calls @path, if that is in reach. */
static char *find_directory(const Request *request, const char *base, const char *path, Error *error)
{
	struct stat status;

	if (!*path || (path[0] != '/' && (!base || base[0] != '/'))) {
		error_set(error, ERROR_USAGE, "'%.300s' is not an absolute path", path);
		return NULL;
	}
	_cleanup_free_ char *absolute = path[0] == '/' ? xstrdup(path) : path_join(base, path);
	_cleanup_free_ char *real = path_real(absolute);
	int cause = real ? ENOTDIR : errno;
	/* By the name that it was given first, so that a refusal does not tell where a link leads. */
	if (confine_path(request, absolute, error) < 0 || (real && confine_path(request, real, error) < 0))
		return NULL;
	if (real && stat(real, &status) == 0 && S_ISDIR(status.st_mode))
		return TAKE_POINTER(real);
	error_format_errno(error, cause, "cannot use the directory %s", absolute);
	error->code = ERROR_NOT_FOUND;
	return NULL;
}

static bool is_default(const Sandbox *sandbox)
{
	_cleanup_(sandbox_unrefp) Sandbox *oldest = registry_find_default(sandbox->supervisor->registry, sandbox->path);

	return oldest == sandbox;
}

/* Makes @sandbox, which this takes over, the request's; brings it up to date, and lists it in the result. */
static int take_snapshot(Request *request, Sandbox *sandbox, Error *error)
{
	settings_unref(TAKE_POINTER(request->settings));
	sandbox_unref(request->sandbox);
	request->sandbox = sandbox;
	if (confine_sandbox(request, sandbox, error) < 0 || recovery_load(sandbox, error) < 0 ||
	    request_load_settings(request, error) < 0)
		return -1;
	HOLD(&sandbox->stack_lock);
	bool created = !sandbox->ready;
	if (!created)
		request_try_sync(request);
	else if (request_sync(request, &(SyncOptions){ 0 }, NULL, error) < 0)
		return error_context(error, "cannot snapshot %s", sandbox_title(sandbox));
	const char *image = json_get_string(request->params, "image");
	if (image && registry_set_image(request->supervisor->registry, sandbox, image, error) < 0)
		return -1;
	Json *item = json_append(json_get(request->result, "sandboxes"), json_new(JSON_OBJECT));
	json_set_string(item, "sandbox_id", sandbox->id);
	json_set_boolean(item, "created", created);
	json_set_boolean(item, "default", is_default(sandbox));
	json_set_integer(item, "revision", sandbox->stack->state.revision);
	return 0;
}

/* One that has no snapshot holds nobody's work. */
static void remove_if_empty(Sandbox *sandbox)
{
	Registry *registry = sandbox->supervisor->registry;
	HOLD(&sandbox->tidy_lock);
	Error ignored;

	lock_take(&sandbox->stack_lock);
	if (!sandbox->ready && !sandbox->removed)
		registry_remove(registry, sandbox, &ignored);
	pthread_mutex_unlock(&sandbox->stack_lock);
	registry_clear_debris(registry);
}

static int create_new(Request *request, const SandboxOrder *order, size_t count, Error *error)
{
	for (size_t made = 0; made < count; made++) {
		Sandbox *sandbox = registry_add(request->supervisor->registry, order, count - made, error);

		if (sandbox && take_snapshot(request, sandbox, error) == 0)
			continue;
		if (sandbox)
			remove_if_empty(sandbox);
		return made > 0 ? error_context(error, "only %zu of the %zu sandboxes were made", made, count) : -1;
	}
	return 0;
}

static int obtain(Request *request, const SandboxOrder *order, Error *error)
{
	Sandbox *sandbox = registry_obtain(request->supervisor->registry, order, error);

	return sandbox ? take_snapshot(request, sandbox, error) : -1;
}

static int check_word(const char *what, const char *word, Error *error)
{
	if (!word || catalog_check_name(word, error) == 0)
		return 0;
	_cleanup_(buffer_clear) Buffer shown = { 0 };
	_cleanup_free_ char *rule = xstrdup(error->hint);

	text_append_escaped(&shown, word);
	error_set(error, ERROR_USAGE, "'%.100s' cannot be a %s's name", buffer_text(&shown), what);
	return error_hint(error, "%s", rule);
}

/* All but the checkout. */
static int read_order(const Request *request, SandboxOrder *order, Error *error)
{
	const char *own = access_tenant(request_access(request));
	const char *asked = json_get_string(request->params, "tenant");

	*order = (SandboxOrder){ .tenant = asked ?: own ?: DEFAULT_TENANT, .name = json_get_string(request->params, "name") };
	if (check_word("tenant", asked, error) < 0 || check_word("sandbox", order->name, error) < 0)
		return -1;
	if (own && !text_equal(own, order->tenant)) {
		error_set(error, ERROR_FORBIDDEN, "this token makes sandboxes only for the tenant %s", own);
		return error_hint(error, "leave 'tenant' out");
	}
	/* A token is held to its tenant instead. */
	if (json_get_boolean(request->params, "empty") && !guard_holds(request))
		order->maker = json_get_string(request->params, "confined_to");
	if (order->maker && *order->maker != '/')
		return error_set(error, ERROR_USAGE, "'confined_to' must be an absolute path");
	return 0;
}

static char *find_checkout(Request *request, const char *base, Error *error)
{
	_cleanup_free_ char *directory =
		find_directory(request, base, json_get_string(request->params, "workspace_root"), error);
	_cleanup_free_ char *root = directory ? registry_find_root(request->supervisor->registry, directory,
								   launch_home(request), confine_reach(request), error)
					      : NULL;

	return !root || confine_path(request, root, error) < 0 ? NULL : TAKE_POINTER(root);
}

/* A server's client cannot change directory, so it must be told when leaving the id out would take it elsewhere. */
static void warn_unless_reached_by_default(Request *request, const char *root, const Json *first)
{
	const char *own = json_get_string(request->params, "confined_to");
	Error ignored;

	if (!own)
		return;
	_cleanup_free_ char *project = registry_find_root(request->supervisor->registry, own, launch_home(request),
							  confine_reach(request), &ignored);
	if (!text_equal(project, root) || !json_get_boolean(first, "default"))
		caller_warn(&request->caller, "pass sandbox_id in each call: one without it does not reach %s",
			    json_get_string(first, "sandbox_id"));
}

int op_sandbox_create(Request *request, Error *error)
{
	_cleanup_(image_clear) Image found = { 0 };
	const char *base = take_place(request);
	const char *image = json_get_string(request->params, "image");
	const Json *count = json_get(request->params, "count");
	bool counted = count && count->type == JSON_INTEGER;
	SandboxOrder order;

	if (image && *image && image_find(request->supervisor->instance.state_directory, image, &found, error) < 0)
		return -1;
	if (counted && count->integer == 0)
		return error_set(error, ERROR_USAGE, "'count' must be from 1 to %d", SANDBOX_CREATE_MAX);
	if (read_order(request, &order, error) < 0)
		return -1;
	bool empty = json_get_boolean(request->params, "empty");
	_cleanup_free_ char *root = empty ? NULL : find_checkout(request, base, error);
	if (!empty && !root)
		return -1;
	order.checkout = root;
	const Json *sandboxes = json_set(request->result, "sandboxes", json_new(JSON_ARRAY));
	if ((counted || (empty && !order.name)
		     ? create_new(request, &order, counted ? (size_t)count->integer : 1, error)
		     : obtain(request, &order, error)) < 0)
		return -1;
	json_set_string(request->result, "tenant", order.tenant);
	json_set_string(request->result, "sandbox_id", json_get_string(json_at(sandboxes, 0), "sandbox_id"));
	json_set_string(request->result, "workspace_root", request->sandbox->path);
	warn_unless_reached_by_default(request, root, json_at(sandboxes, 0));
	return 0;
}

int op_sandbox_inspect(Request *request, Error *error)
{
	_cleanup_(activity_list_clear) ActivityList open = { 0 };
	Sandbox *sandbox = request->sandbox;
	int64_t closed;

	json_set_boolean(request->result, "exists", sandbox != NULL);
	if (!sandbox)
		return 0;
	if (head_describe(request, error) < 0 || workspace_count(sandbox->stack, true, &closed, error) < 0)
		return -1;
	activity_list(sandbox, &open);
	json_set_boolean(request->result, "empty", !sandbox->has_checkout);
	if (sandbox->name)
		json_set_string(request->result, "name", sandbox->name);
	json_set_boolean(request->result, "default", is_default(sandbox));
	_cleanup_free_ char *image = sandbox_image(sandbox);
	json_set_string(request->result, "image", image);
	json_set_string(request->result, "tenant", sandbox->tenant);
	json_set_integer(request->result, "created_ms", sandbox->created_ms);
	json_set_integer(request->result, "sessions", (int64_t)open.count);
	json_set_integer(request->result, "closed_sessions", closed);
	return 0;
}

static int list_children(const char *directory, StringList *paths, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_close_ int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* It had no link in it when it was checked. */
	_cleanup_close_ int fd = root < 0 ? -1 : open_beneath(root, directory + 1, O_RDONLY | O_DIRECTORY, 0);
	struct stat status;

	if (fd < 0 || list_directory(fd, &names) < 0)
		return error_errno(error, "cannot list %s", directory);
	ARRAY_FOREACH(name, &names)
		if (**name != '.' && fstatat(fd, *name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode))
			strlist_take(paths, path_absolute(directory, *name));
	return 0;
}

static Json *describe_directory(Registry *registry, const char *path)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = registry_find_default(registry, path);
	_cleanup_free_ char *git = path_join(path, ".git");
	Json *item = json_new(JSON_OBJECT);

	json_set_string(item, "path", path);
	json_set_boolean(item, "git", access(git, F_OK) == 0);
	if (sandbox)
		json_set_string(item, "sandbox_id", sandbox->id);
	return item;
}

int op_directories(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	const char *base = take_place(request);
	const char *own = json_get_string(request->params, "confined_to");
	const char *path = json_get_string(request->params, "path");
	size_t budget = BUDGET_BYTES;

	if (path && *path) {
		_cleanup_free_ char *directory = find_directory(request, base, path, error);

		if (!directory || list_children(directory, &paths, error) < 0)
			return -1;
	} else {
		own = own ? own : base;
		if (confine_list_roots(request, own ? own : "/", &paths, error) < 0)
			return -1;
		if (paths.count == 0)
			caller_warn(&request->caller,
				    "nothing is in reach: the user can add 'allow = DIR' under [mcp] in %s",
				    request->supervisor->instance.settings_path);
	}
	strlist_sort_paths(&paths);
	Json *array = json_set(request->result, "directories", json_new(JSON_ARRAY));
	ARRAY_FOREACH(item, &paths)
		if (!budget_append(array, describe_directory(request->supervisor->registry, *item), &budget))
			break;
	budget_note_omitted(request->result, "directories", paths.count);
	return 0;
}

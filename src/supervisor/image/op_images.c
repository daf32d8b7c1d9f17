#include "src/supervisor/image/op_images.h"

#include "runtime/image/import.h"
#include "src/base/path.h"
#include "src/supervisor/image/commit.h"
#include "src/supervisor/usage/budget.h"

static bool is_confined(const Request *request)
{
	return json_get_string(request->params, "confined_to") != NULL;
}

static int check_is_user(const Request *request, Error *error)
{
	if (!is_confined(request))
		return 0;
	error_set(error, ERROR_FORBIDDEN, "images are shared by all projects, so only the user can change them");
	return error_hint(error, "the user can run 'ephrun image %s'", strchr(request->operation->name, '.') + 1);
}

/* A call with an idempotency key goes on without its client, which may come back for the result. */
static bool is_cancelled(void *context)
{
	const Request *request = context;

	return request->supervisor->stopping || waiting_is_revoked(request) ||
	       (request->connection && connection_is_gone(request->connection) &&
		!json_get_string(request->params, "idempotency_key"));
}

static ImageWatcher watcher_of(Request *request)
{
	return (ImageWatcher){ is_cancelled, request->caller.progress, request->caller.warn, request };
}

static const char *state_of(const Request *request)
{
	return request->supervisor->instance.state_directory;
}

static const char *first_name(const Image *image)
{
	return image->names.count > 0 ? image->names.items[0] : NULL;
}

static void describe(const Image *image, Json *json)
{
	json_set_string(json, "name", first_name(image));
	json_set_string(json, "id", image->id);
	json_set_integer(json, "bytes", (int64_t)image->size);
}

int op_image_import(Request *request, Error *error)
{
	_cleanup_(image_clear) Image image = { 0 };
	const char *directory = json_get_string(request->params, "directory");
	const char *source = json_get_string(request->params, "source");

	if (check_is_user(request, error) < 0)
		return -1;
	if (!*source || (source[0] != '/' && (!directory || directory[0] != '/')))
		return error_set(error, ERROR_USAGE, "'%.300s' is not an absolute path", source);
	_cleanup_free_ char *path = source[0] == '/' ? xstrdup(source) : path_join(directory, source);
	_cleanup_free_ char *real = path_real(path);
	_cleanup_free_ char *tidy = path_has_part(path, "..") && real ? xstrdup(real) : path_absolute("/", path);
	const char *shown = json_get_string(request->params, "shown_as");
	ImageImport import = {
		.path = path,
		.shown = shown ? shown : tidy,
		.name = json_get_string(request->params, "name"),
		.selected = json_get_string(request->params, "select"),
		.watcher = watcher_of(request),
	};
	if (image_import(state_of(request), &import, &image, error) < 0)
		return -1;
	describe(&image, request->result);
	return 0;
}

int op_image_commit(Request *request, Error *error)
{
	_cleanup_(image_clear) Image image = { 0 };
	const ImageCommit wanted = {
		.name = json_get_string(request->params, "name"),
		.cancelled = is_cancelled,
		.context = request,
	};

	if (check_is_user(request, error) < 0 || image_check_name(wanted.name, error) < 0)
		return -1;
	_cleanup_session_ Session *session =
		session_acquire(request->sandbox, json_get_string(request->params, "session"), error);
	if (!session)
		return -1;
	if (session->terms.node) {
		error_set(error, ERROR_UNSUPPORTED, "the root of %s is on the node %s", session->name,
			  session->terms.node);
		return error_hint(error, "make the image in a session on this machine");
	}
	if (commit_root(request, session, wanted, &image, error) < 0)
		return error_context(error, "cannot commit %s", session->name);
	describe(&image, request->result);
	return 0;
}

int op_image_pull(Request *request, Error *error)
{
	_cleanup_(image_clear) Image image = { 0 };
	const char *directory = json_get_string(request->params, "directory");

	json_get_strings(request->params, "environment", &request->environment);
	ImagePull pull = {
		.reference = json_get_string(request->params, "reference"),
		.name = json_get_string(request->params, "name"),
		.insecure = json_get_boolean(request->params, "insecure"),
		.directory = directory ? directory : "/",
		.environment =
			request->environment.count > 0 ? &request->environment : &request->supervisor->environment,
		.watcher = watcher_of(request),
	};
	if (check_is_user(request, error) < 0 || image_pull(state_of(request), &pull, &image, error) < 0)
		return -1;
	describe(&image, request->result);
	return 0;
}

int op_image_ls(Request *request, Error *error)
{
	_cleanup_(image_list_clear) ImageList images = { 0 };
	size_t budget = is_confined(request) ? BUDGET_BYTES : SIZE_MAX;

	image_collect(state_of(request));
	if (image_list(state_of(request), &images, &request->warnings, error) < 0)
		return -1;
	Json *array = json_set(request->result, "images", json_new(JSON_ARRAY));
	ARRAY_FOREACH(listed, &images) {
		Json *item = json_new(JSON_OBJECT);

		describe(&listed->image, item);
		json_set_integer(item, "created_ms", listed->image.created_ms);
		json_set_integer(item, "holders", (int64_t)listed->holders);
		if (!is_confined(request)) {
			json_set_string(item, "source", listed->image.source);
			json_set_string(item, "root", listed->image.root);
		}
		if (!budget_append(array, item, &budget))
			break;
	}
	budget_note_omitted(request->result, "images", images.count);
	return 0;
}

int op_image_rm(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList references = { 0 };
	_cleanup_(image_list_clear) ImageList removed = { 0 };

	json_get_strings(request->params, "images", &references);
	if (check_is_user(request, error) < 0 || image_remove(state_of(request), &references, &removed, error) < 0)
		return -1;
	Json *array = json_set(request->result, "images", json_new(JSON_ARRAY));
	ARRAY_FOREACH(listed, &removed) {
		Json *item = json_append(array, json_new(JSON_OBJECT));

		json_set_string(item, "name", first_name(&listed->image));
		json_set_string(item, "id", listed->image.id);
		json_set_integer(item, "holders", (int64_t)listed->holders);
	}
	return 0;
}

/* Making images. ephrun-unpack reads what is not ours and builds the tree; see unpack/main.c for what it says. */
#include "runtime/image/import.h"

#include <sys/wait.h>

#include "runtime/image/name.h"
#include "runtime/image/shelf.h"
#include "runtime/image/skopeo.h"
#include "runtime/image/tool.h"
#include "src/base/file.h"
#include "src/base/instance.h"
#include "src/base/path.h"

/* The only directory of a Work that ephrun-unpack can reach. */
#define STAGE "stage"

typedef struct Unpacking {
	const ImageWatcher *watcher;
	Json *answer;
} Unpacking;

static int begin(Work *work, const char *state, const char *name, Error *error)
{
	_cleanup_(shelf_close) Shelf shelf = SHELF_NONE;

	if (name && image_check_name(name, error) < 0)
		return -1;
	image_collect(state);
	return shelf_open(&shelf, state, true, error) < 0 ? -1 : work_begin(work, &shelf, error);
}

static int listen_to(void *context, Buffer *output, Error *error)
{
	Unpacking *unpacking = context;
	const ImageWatcher *watcher = unpacking->watcher;
	const char *end;

	if (watcher->cancelled && watcher->cancelled(watcher->context))
		return error_set(error, ERROR_CANCELLED, "it was cancelled");
	while ((end = memchr(buffer_text(output), '\n', output->size))) {
		size_t length = (size_t)(end - output->data);
		_cleanup_json_ Json *line = json_parse(output->data, length, error);
		const char *progress = json_get_string(line, "progress");

		if (!line)
			return error_set(error, ERROR_FAILED, "ephrun-unpack gave an answer that is no JSON");
		buffer_consume(output, length + 1);
		if (!progress) {
			json_free(unpacking->answer);
			unpacking->answer = TAKE_POINTER(line);
		} else if (watcher->progress) {
			watcher->progress(watcher->context, progress, (uint64_t)json_get_integer(line, "done"),
					  (uint64_t)json_get_integer(line, "total"));
		}
	}
	return 0;
}

/* Has ephrun-unpack carry out @order, and gives its answer. */
static Json *unpack(const Work *work, const Json *order, const ImageWatcher *watcher, Error *error)
{
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_(buffer_clear) Buffer output = { 0 };
	_cleanup_close_ int order_fd = -1;
	_cleanup_free_ char *stage = path_join(work->path, STAGE);
	Unpacking unpacking = { .watcher = watcher };
	char *program = instance_find_program("ephrun-unpack", error);

	if (!program)
		return NULL;
	strlist_take(&argv, program);
	json_write(&text, order);
	if (mkdir(stage, 0700) < 0 || write_file(work->fd, "order", text.data, text.size, 0600) < 0 ||
	    (order_fd = open_beneath(work->fd, "order", O_RDONLY, 0)) < 0) {
		error_errno(error, "cannot write in %s", work->path);
		return NULL;
	}
	int status = tool_run(&(Tool){ .argv = &argv,
				       .directory = stage,
				       .passed = order_fd,
				       .watch = listen_to,
				       .context = &unpacking },
			      &output, error);
	_cleanup_json_ Json *answer = unpacking.answer;
	if (status < 0)
		return NULL;
	if (json_get(answer, "error"))
		json_to_error(json_get(answer, "error"), error);
	else if (WIFSIGNALED(status))
		error_set(error, ERROR_FAILED, "ephrun-unpack was ended by signal %d", WTERMSIG(status));
	else if (status != 0 || !answer)
		error_set(error, ERROR_FAILED, "ephrun-unpack ended with status %d and no answer", WEXITSTATUS(status));
	else
		return TAKE_POINTER(answer);
	return NULL;
}

static int install(const Work *work, const char *state, const char *name, const char *source, const Json *answer,
		   const ImageWatcher *watcher, Image *image, Error *error)
{
	_cleanup_(image_config_clear) ImageConfig config = { 0 };
	_cleanup_json_ Json *record = json_new(JSON_OBJECT);

	if (image_check_name(name, error) < 0)
		return -1;
	image_config_from_json(json_get(answer, "config"), &config);
	json_set_string(record, "source", source);
	json_set_integer(record, "size", json_get_integer(answer, "size"));
	json_set(record, "config", image_config_to_json(&config));
	if (work_install(work, state, STAGE "/root", name, record, image, error) < 0)
		return -1;
	JSON_FOREACH(warning, json_get(answer, "warnings"))
		if (watcher->warn && warning->type == JSON_STRING)
			watcher->warn(watcher->context, warning->string);
	/* The image that had the name. */
	image_collect(state);
	return 0;
}

static int import_path(const Work *work, const char *state, const ImageImport *import, Image *image, Error *error)
{
	_cleanup_json_ Json *order = json_new(JSON_OBJECT);

	json_set_string(order, "source", import->path);
	json_set_string(order, "selected", import->selected);
	_cleanup_json_ Json *answer = unpack(work, order, &import->watcher, error);
	if (!answer)
		return -1;
	_cleanup_free_ char *name = import->name ? xstrdup(import->name)
						 : image_name_suggest(import->shown, json_get_string(answer, "label"));
	return install(work, state, name, import->shown, answer, &import->watcher, image, error);
}

int image_import(const char *state, const ImageImport *import, Image *image, Error *error)
{
	_cleanup_(work_end) Work work = WORK_NONE;

	if (begin(&work, state, import->name, error) < 0 || import_path(&work, state, import, image, error) < 0)
		return error_context(error, "cannot import %s", import->shown);
	return 0;
}

int image_pull(const char *state, const ImagePull *pull, Image *image, Error *error)
{
	_cleanup_(work_end) Work work = WORK_NONE;
	_cleanup_free_ char *name = pull->name ? xstrdup(pull->name) : skopeo_suggest_name(pull->reference);
	_cleanup_free_ char *source = skopeo_qualify(pull->reference);

	if (begin(&work, state, name, error) == 0 && skopeo_fetch(pull, &work, error) == 0) {
		_cleanup_free_ char *layout = path_join(work.path, SKOPEO_LAYOUT);
		ImageImport import = { .path = layout, .shown = source, .name = name, .watcher = pull->watcher };

		if (import_path(&work, state, &import, image, error) == 0)
			return 0;
	}
	return error_context(error, "cannot pull %.300s", pull->reference);
}

int image_commit(const char *state, const ImageCommit *commit, Image *image, Error *error)
{
	_cleanup_(work_end) Work work = WORK_NONE;
	_cleanup_(image_clear) Image base = { 0 };
	_cleanup_json_ Json *order = json_new(JSON_OBJECT);
	ImageWatcher watcher = { .cancelled = commit->cancelled, .context = commit->context };

	if (begin(&work, state, commit->name, error) < 0 ||
	    (commit->base_id && image_hold(state, commit->base_id, work.path, &base, error) < 0))
		return -1;
	json_set_string(order, "base", commit->base_id ? base.root : commit->base_tree);
	json_set_boolean(order, "shares", commit->base_id != NULL);
	json_set_string(order, "upper", commit->upper);
	if (commit->left_out)
		json_set(order, "left_out", json_new_strings(commit->left_out));
	if (commit->withheld)
		json_set(order, "withheld", json_new_strings(commit->withheld));
	_cleanup_json_ Json *answer = unpack(&work, order, &watcher, error);
	if (!answer)
		return -1;
	if (commit->base_id)
		image_release(state, base.id, work.path);
	if (commit->borrow) {
		_cleanup_free_ char *tree = path_join(work.path, STAGE "/root");
		return commit->borrow(commit->context, tree, error);
	}
	json_set(answer, "config", image_config_to_json(&base.config));
	return install(&work, state, commit->name, commit->source, answer, &watcher, image, error);
}

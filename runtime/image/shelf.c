#include "runtime/image/shelf.h"

#include <stdio.h>
#include <sys/file.h>

#include "runtime/image/name.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"

#define SHELF_FORMAT 1
#define RECORD_MAX (16 * MIB)

static Json *read_object(const Shelf *shelf, const char *path, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (read_file(shelf->fd, path, RECORD_MAX, &text) < 0) {
		error_errno(error, "cannot read %s/%s", shelf->path, path);
		return NULL;
	}
	_cleanup_json_ Json *json = json_parse(buffer_text(&text), text.size, error);
	if (json && json->type == JSON_OBJECT)
		return TAKE_POINTER(json);
	error_set(error, ERROR_FAILED, "%s/%s is damaged", shelf->path, path);
	error_hint(error, "delete it, and import the images that it describes again");
	return NULL;
}

static int write_durably(int directory, const char *path, const Json *json)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_close_ int fd = open_beneath(directory, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	json_write(&text, json);
	buffer_append_char(&text, '\n');
	return fd < 0 || write_all(fd, text.data, text.size) < 0 ? -1 : fsync(fd);
}

static int check_format(const Shelf *shelf, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (shelf->fd < 0 || read_file(shelf->fd, "format", KIB, &text) < 0 ||
	    strtol(buffer_text(&text), NULL, 10) <= SHELF_FORMAT)
		return 0;
	error_set(error, ERROR_UNSUPPORTED, "%s has format %ld, from a newer ephrun; this one knows format %d",
		  shelf->path, strtol(buffer_text(&text), NULL, 10), SHELF_FORMAT);
	return error_hint(error, "upgrade ephrun, or set EPHRUN_HOME to another directory");
}

int shelf_open(Shelf *shelf, const char *state, bool create, Error *error)
{
	shelf->path = path_join(state, "images");
	if (create && make_directories(AT_FDCWD, shelf->path, 0700) < 0)
		return error_errno(error, "cannot make %s", shelf->path);
	shelf->fd = open(shelf->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (shelf->fd < 0 ? create || errno != ENOENT : TEMP_FAILURE_RETRY(flock(shelf->fd, LOCK_EX)) < 0)
		return error_errno(error, "cannot open %s", shelf->path);
	if (check_format(shelf, error) < 0)
		return -1;
	if (create && (make_directories(shelf->fd, "trees", 0700) < 0 || make_directories(shelf->fd, "work", 0700) < 0))
		return error_errno(error, "cannot write in %s", shelf->path);
	if (shelf->fd < 0 || (faccessat(shelf->fd, "names.json", F_OK, 0) < 0 && errno == ENOENT))
		shelf->names = json_new(JSON_OBJECT);
	else
		shelf->names = read_object(shelf, "names.json", error);
	return shelf->names ? 0 : -1;
}

void shelf_close(Shelf *shelf)
{
	/* A child that another thread is starting may have a copy of the descriptor. */
	if (shelf->fd >= 0)
		flock(shelf->fd, LOCK_UN);
	close_fd(&shelf->fd);
	free(shelf->path);
	json_free(shelf->names);
	*shelf = SHELF_NONE;
}

int shelf_sync(const Shelf *shelf, const char *path)
{
	_cleanup_close_ int fd = open_beneath(shelf->fd, path, O_RDONLY | O_DIRECTORY, 0);

	return fd < 0 ? -1 : fsync(fd);
}

int shelf_save_names(const Shelf *shelf, Error *error)
{
	if (write_durably(shelf->fd, "names.new", shelf->names) < 0 ||
	    renameat(shelf->fd, "names.new", shelf->fd, "names.json") < 0 || fsync(shelf->fd) < 0)
		return error_errno(error, "cannot write %s/names.json", shelf->path);
	return 0;
}

void shelf_list_ids(const Shelf *shelf, StringList *ids)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_close_ int fd = shelf->fd < 0 ? -1 : open_beneath(shelf->fd, "trees", O_RDONLY | O_DIRECTORY, 0);

	if (fd >= 0)
		list_directory(fd, &names);
	ARRAY_FOREACH(name, &names)
		if (image_is_id_prefix(*name, IMAGE_ID_DIGITS))
			strlist_add(ids, *name);
}

void shelf_list_names(const Shelf *shelf, const char *id, StringList *names)
{
	JSON_FOREACH(member, shelf->names)
		if (member->type == JSON_STRING && text_equal(member->string, id))
			strlist_add(names, member->key);
}

Json *image_config_to_json(const ImageConfig *config)
{
	Json *json = json_new(JSON_OBJECT);

	json_set(json, "Env", json_new_strings(&config->environment));
	json_set(json, "Entrypoint", json_new_strings(&config->entrypoint));
	json_set(json, "Cmd", json_new_strings(&config->command));
	json_set_string(json, "WorkingDir", config->working_directory);
	json_set_string(json, "User", config->user);
	return json;
}

static void get_words(const Json *json, const char *key, StringList *words)
{
	JSON_FOREACH(item, json_get(json, key))
		if (item->type == JSON_STRING)
			strlist_add(words, item->string);
}

static char *get_text(const Json *json, const char *key)
{
	const char *text = json_get_string(json, key);

	return text && *text ? xstrdup(text) : NULL;
}

void image_config_from_json(const Json *json, ImageConfig *config)
{
	JSON_FOREACH(item, json_get(json, "Env"))
		if (item->type == JSON_STRING && item->string[0] != '=' && strchr(item->string, '='))
			strlist_add(&config->environment, item->string);
	get_words(json, "Entrypoint", &config->entrypoint);
	get_words(json, "Cmd", &config->command);
	config->working_directory = get_text(json, "WorkingDir");
	config->user = get_text(json, "User");
}

int shelf_load(const Shelf *shelf, const char *id, Image *image, Error *error)
{
	_cleanup_free_ char *path = xasprintf("trees/%s/image.json", id);
	_cleanup_json_ Json *record = read_object(shelf, path, error);

	if (!record)
		return error_hint(error, "run 'ephrun image rm %s', and import the image again", id);
	const char *source = json_get_string(record, "source");
	*image = (Image){
		.root = xasprintf("%s/trees/%s/root", shelf->path, id),
		.source = xstrdup(source ? source : ""),
		.created_ms = json_get_integer(record, "created_ms"),
		.size = (uint64_t)json_get_integer(record, "size"),
	};
	snprintf(image->id, sizeof(image->id), "%s", id);
	shelf_list_names(shelf, id, &image->names);
	image_config_from_json(json_get(record, "config"), &image->config);
	return 0;
}

int work_begin(Work *work, const Shelf *shelf, Error *error)
{
	work->id = random_hex(IMAGE_ID_DIGITS);
	work->path = xasprintf("%s/work/%s", shelf->path, work->id.text);
	if (make_directories(AT_FDCWD, work->path, 0700) < 0 ||
	    (work->fd = open(work->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 || flock(work->fd, LOCK_EX) < 0)
		return error_errno(error, "cannot make a directory in %s/work", shelf->path);
	return 0;
}

void work_end(Work *work)
{
	if (work->path)
		remove_tree(AT_FDCWD, work->path);
	close_fd(&work->fd);
	free(work->path);
	*work = WORK_NONE;
}

int work_install(const Work *work, const char *state, const char *tree, const char *name, Json *record, Image *image,
		 Error *error)
{
	_cleanup_(shelf_close) Shelf shelf = SHELF_NONE;
	_cleanup_free_ char *place = xasprintf("trees/%s", work->id.text);
	_cleanup_free_ char *normal = image_name_normalize(name);
	_cleanup_close_ int root = open_beneath(work->fd, tree, O_PATH | O_DIRECTORY, 0);

	json_set_integer(record, "created_ms", wall_ms());
	if (root < 0 || mkdirat(work->fd, "image", 0700) < 0 || mkdirat(work->fd, "image/holds", 0700) < 0 ||
	    renameat(work->fd, tree, work->fd, "image/root") < 0 ||
	    write_durably(work->fd, "image/image.json", record) < 0 || syncfs(work->fd) < 0)
		return error_errno(error, "cannot write the image in %s", work->path);
	if (shelf_open(&shelf, state, true, error) < 0)
		return -1;
	if (renameat(work->fd, "image", shelf.fd, place) < 0 || shelf_sync(&shelf, "trees") < 0)
		return error_errno(error, "cannot move the image to %s/%s", shelf.path, place);
	json_set_string(shelf.names, normal, work->id.text);
	return shelf_save_names(&shelf, error) < 0 ? -1 : shelf_load(&shelf, work->id.text, image, error);
}

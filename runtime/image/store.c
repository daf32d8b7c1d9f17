/* Finding, holding, listing and deleting images. */
#include "runtime/image/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "runtime/image/name.h"
#include "runtime/image/shelf.h"
#include "src/base/file.h"
#include "src/base/path.h"

#define ID_PREFIX_MIN 6

void image_config_clear(ImageConfig *config)
{
	strlist_clear(&config->environment);
	strlist_clear(&config->entrypoint);
	strlist_clear(&config->command);
	free(config->working_directory);
	free(config->user);
	*config = (ImageConfig){ 0 };
}

void image_clear(Image *image)
{
	free(image->root);
	strlist_clear(&image->names);
	free(image->source);
	image_config_clear(&image->config);
	*image = (Image){ 0 };
}

void image_list_clear(ImageList *list)
{
	ARRAY_FOREACH(item, list)
		image_clear(&item->image);
	free(list->items);
	*list = (ImageList){ 0 };
}

/* A name comes before the start of an id. */
static char *find_id(const Shelf *shelf, const char *reference, Error *error)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	_cleanup_free_ char *normal = image_name_normalize(reference);
	const char *found = json_get_string(shelf->names, normal);

	if (found && image_is_id_prefix(found, IMAGE_ID_DIGITS))
		return xstrdup(found);
	found = NULL;
	if (image_is_id_prefix(normal, ID_PREFIX_MIN))
		shelf_list_ids(shelf, &ids);
	ARRAY_FOREACH(id, &ids) {
		if (!text_after(*id, normal))
			continue;
		if (found) {
			error_set(error, ERROR_USAGE, "the ids of several images begin with %s", normal);
			error_hint(error, "give more of the id, or the image's name");
			return NULL;
		}
		found = *id;
	}
	if (found)
		return xstrdup(found);
	error_set(error, ERROR_NOT_FOUND, "there is no image '%.300s'", reference);
	error_hint(error, "'ephrun image ls' lists the images; 'ephrun image pull' and 'ephrun image import' add one");
	return NULL;
}

static int find(Shelf *shelf, const char *state, const char *reference, Image *image, Error *error)
{
	if (shelf_open(shelf, state, false, error) < 0)
		return -1;
	_cleanup_free_ char *id = find_id(shelf, reference, error);
	return id ? shelf_load(shelf, id, image, error) : -1;
}

int image_find(const char *state, const char *reference, Image *image, Error *error)
{
	_cleanup_(shelf_close) Shelf shelf = SHELF_NONE;

	return find(&shelf, state, reference, image, error);
}

static char *hold_path(const char *id, const char *holder)
{
	return xasprintf("trees/%s/holds/%016" PRIx64, id, hash_text(HASH_START, holder));
}

/* Counts the holds, and drops those that have ended. What cannot be looked at counts as a hold. */
static size_t count_holders(const Shelf *shelf, const char *id)
{
	_cleanup_(strlist_clear) StringList links = { 0 };
	_cleanup_free_ char *path = xasprintf("trees/%s/holds", id);
	_cleanup_close_ int fd = open_beneath(shelf->fd, path, O_RDONLY | O_DIRECTORY, 0);
	size_t count = 0;

	if (fd < 0 || list_directory(fd, &links) < 0)
		return errno != ENOENT;
	ARRAY_FOREACH(link, &links) {
		if (faccessat(fd, *link, F_OK, 0) < 0 && (errno == ENOENT || errno == ENOTDIR))
			unlinkat(fd, *link, 0);
		else
			count++;
	}
	return count;
}

int image_hold(const char *state, const char *reference, const char *holder, Image *image, Error *error)
{
	_cleanup_(shelf_close) Shelf shelf = SHELF_NONE;
	_cleanup_(image_clear) Image found = { 0 };

	if (find(&shelf, state, reference, &found, error) < 0)
		return -1;
	_cleanup_free_ char *link = hold_path(found.id, holder);
	_cleanup_free_ char *holds = path_parent(link);
	/* Or an image that is much used would gather a link for every session that ever was. */
	count_holders(&shelf, found.id);
	/* Relative where it can be, so that the hold lasts through a move of the whole store. */
	const char *within = path_below(holder, state);
	_cleanup_free_ char *target = within ? path_join("../../../..", within) : xstrdup(holder);
	if (symlinkat(target, shelf.fd, link) < 0 ? errno != EEXIST : shelf_sync(&shelf, holds) < 0)
		return error_errno(error, "cannot hold the image '%.300s'", reference);
	*image = TAKE_STRUCT(found);
	return 0;
}

void image_release(const char *state, const char *id, const char *holder)
{
	_cleanup_free_ char *link = hold_path(id, holder);
	_cleanup_free_ char *path = xasprintf("%s/images/%s", state, link);

	unlink(path);
}

static bool is_wanted(const Shelf *shelf, const char *id)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	shelf_list_names(shelf, id, &names);
	return names.count > 0 || count_holders(shelf, id) > 0;
}

static void list_garbage(const Shelf *shelf, StringList *paths)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_close_ int work = open_beneath(shelf->fd, "work", O_RDONLY | O_DIRECTORY, 0);

	/* With the names lost, every image would pass for unwanted. */
	if (faccessat(shelf->fd, "names.json", F_OK, 0) == 0)
		shelf_list_ids(shelf, &ids);
	ARRAY_FOREACH(id, &ids)
		if (!is_wanted(shelf, *id))
			strlist_take(paths, xasprintf("trees/%s", *id));
	if (work >= 0)
		list_directory(work, &names);
	ARRAY_FOREACH(name, &names) {
		_cleanup_close_ int fd = open_beneath(work, *name, O_RDONLY | O_DIRECTORY, 0);

		if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
			strlist_take(paths, xasprintf("work/%s", *name));
	}
}

void image_collect(const char *state)
{
	/* In this order, the store is unlocked before the slow deleting begins. */
	_cleanup_(work_end) Work trash = WORK_NONE;
	_cleanup_(shelf_close) Shelf shelf = SHELF_NONE;
	_cleanup_(strlist_clear) StringList paths = { 0 };
	Error ignored;

	if (shelf_open(&shelf, state, false, &ignored) < 0 || shelf.fd < 0)
		return;
	list_garbage(&shelf, &paths);
	if (paths.count == 0)
		return;
	bool has_trash = work_begin(&trash, &shelf, &ignored) == 0;
	ARRAY_FOREACH(path, &paths)
		/* A disk may be too full even for that. */
		if (!has_trash || renameat(shelf.fd, *path, trash.fd, path_name(*path)) < 0)
			remove_tree(shelf.fd, *path);
	shelf_sync(&shelf, "trees");
}

static int compare_listed(const void *left, const void *right)
{
	const Image *a = &((const ListedImage *)left)->image;
	const Image *b = &((const ListedImage *)right)->image;

	if (a->names.count > 0 && b->names.count > 0)
		return strverscmp(a->names.items[0], b->names.items[0]);
	return a->names.count == b->names.count ? strcmp(a->id, b->id) : a->names.count > 0 ? -1 : 1;
}

int image_list(const char *state, ImageList *list, StringList *faults, Error *error)
{
	_cleanup_(shelf_close) Shelf shelf = SHELF_NONE;
	_cleanup_(strlist_clear) StringList ids = { 0 };

	if (shelf_open(&shelf, state, false, error) < 0)
		return -1;
	shelf_list_ids(&shelf, &ids);
	ARRAY_FOREACH(id, &ids) {
		ListedImage item = { .holders = count_holders(&shelf, *id) };

		if (shelf_load(&shelf, *id, &item.image, error) == 0)
			*ARRAY_PUSH(list) = item;
		else
			strlist_take(faults, xasprintf("%s; %s", error->message, error->hint));
	}
	array_sort(list->items, list->count, sizeof(ListedImage), compare_listed);
	return 0;
}

int image_remove(const char *state, const StringList *references, ImageList *removed, Error *error)
{
	_cleanup_(shelf_close) Shelf shelf = SHELF_NONE;
	_cleanup_(strlist_clear) StringList ids = { 0 };

	if (shelf_open(&shelf, state, false, error) < 0)
		return -1;
	ARRAY_FOREACH(reference, references) {
		_cleanup_free_ char *id = find_id(&shelf, *reference, error);

		if (!id)
			return -1;
		strlist_add_once(&ids, id);
	}
	ARRAY_FOREACH(id, &ids) {
		ListedImage *item = ARRAY_PUSH(removed);

		snprintf(item->image.id, sizeof(item->image.id), "%s", *id);
		item->holders = count_holders(&shelf, *id);
		shelf_list_names(&shelf, *id, &item->image.names);
		ARRAY_FOREACH(name, &item->image.names)
			json_free(json_detach(shelf.names, *name));
	}
	if (ids.count > 0 && shelf_save_names(&shelf, error) < 0)
		return -1;
	shelf_close(&shelf);
	image_collect(state);
	return 0;
}

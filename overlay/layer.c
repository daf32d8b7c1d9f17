#include "overlay/layer.h"

#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "overlay/durable.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/path.h"

static int begin(LayerWriter *writer, Stack *stack, Error *error)
{
	*writer = (LayerWriter){ .stack = stack, .id = ++stack->last_layer, .fd = -1 };
	ShortText path = layer_path(writer->id);

	if (mkdirat(stack->fd, path.text, 0700) < 0 ||
	    (writer->fd = open_beneath(stack->fd, path.text, O_RDONLY | O_DIRECTORY, 0)) < 0)
		return error_errno(error, "cannot make a layer in %s", stack->layer_directory);
	return 0;
}

char *layer_begin_raw(LayerWriter *writer, Stack *stack, Error *error)
{
	return begin(writer, stack, error) < 0 ? NULL : path_join(stack->directory, layer_path(writer->id).text);
}

static int open_directory(LayerWriter *writer, int parent, const char *name, const char *path, const Version *version,
			  Error *error)
{
	int fd = mkdirat(parent, name, 0700) < 0 ? -1 : openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(error, "cannot store the directory %s", *path ? path : name);
	*ARRAY_PUSH(&writer->open) = (OpenDirectory){ xstrdup(path), fd, version->mode, version->mtime };
	return 0;
}

int layer_begin(LayerWriter *writer, Stack *stack, Tree *below, Error *error)
{
	const Version root = version_directory(0755);

	if (begin(writer, stack, error) < 0)
		return -1;
	writer->below = below;
	return open_directory(writer, writer->fd, "tree", "", &root, error);
}

static OpenDirectory *innermost(const LayerWriter *writer)
{
	return &writer->open.items[writer->open.count - 1];
}

static void drop_innermost(LayerWriter *writer)
{
	close_fd(&innermost(writer)->fd);
	free(innermost(writer)->path);
	writer->open.count--;
}

/* A directory gets its mode and time last, since filling it needs the one and changes the other. */
static int finish_innermost(LayerWriter *writer, Error *error)
{
	const OpenDirectory *directory = innermost(writer);
	const struct timespec times[2] = { { .tv_nsec = UTIME_OMIT }, directory->mtime };

	if (fchmod(directory->fd, directory->mode) < 0 ||
	    (directory->mtime.tv_sec != 0 && futimens(directory->fd, times) < 0))
		return error_errno(error, "cannot store the directory %s", directory->path);
	drop_innermost(writer);
	return 0;
}

static void release(LayerWriter *writer)
{
	while (writer->open.count > 0)
		drop_innermost(writer);
	free(writer->open.items);
	free(writer->leaf);
	close_fd(&writer->fd);
	*writer = (LayerWriter){ 0 };
}

void layer_abort(LayerWriter *writer)
{
	if (!writer->stack)
		return;
	/* At once, not through the trash: the cause may be a full disk. */
	remove_tree(writer->stack->fd, layer_path(writer->id).text);
	release(writer);
}

/* Makes a directory that the layer only passes through, like the one that it covers. */
static int open_implied(LayerWriter *writer, const char *path, Error *error)
{
	_cleanup_(version_clear) Version covered = { 0 };
	const Version plain = version_directory(0755);

	if (writer->below && tree_find(writer->below, path, &covered, error) < 0)
		return -1;
	return open_directory(writer, innermost(writer)->fd, path_name(path), path,
			      covered.kind == VERSION_DIRECTORY ? &covered : &plain, error);
}

int layer_enter(LayerWriter *writer, const char *path, Error *error)
{
	const char *rest;

	while (!(rest = path_below(path, innermost(writer)->path)))
		if (finish_innermost(writer, error) < 0)
			return -1;
	for (const char *slash; (slash = strchr(rest, '/')); rest = slash + 1) {
		_cleanup_free_ char *directory = xstrndup(path, (size_t)(slash - path));
		if (open_implied(writer, directory, error) < 0)
			return -1;
	}
	replace_string(&writer->leaf, xstrdup(path));
	return innermost(writer)->fd;
}

void layer_note(LayerWriter *writer, uint64_t size, int *file)
{
	writer->entries++;
	writer->bytes += size;
	if (!writer->scratch && writer->entries <= DURABLE_ONE_BY_ONE_MAX)
		durable_start(file);
	close_fd(file);
}

static int put_content(const Version *version, int directory, const char *name, LayerTime time, int *file, Error *error)
{
	if (time == TIME_PRESENT || version->content)
		return version_create(version, directory, name, NULL, file, error);
	/* A link can fail for the count of links alone. */
	if (version->immutable && linkat(version->root, version->path, directory, name, 0) == 0)
		return 0;
	return version_create(version, directory, name, &version->mtime, file, error);
}

int layer_put(LayerWriter *writer, const char *path, const Version *version, LayerTime time, Error *error)
{
	_cleanup_close_ int file = -1;
	const char *name = path_name(path);

	if (writer->leaf && path_below(path, writer->leaf))
		return 0;
	if (version->kind == VERSION_ABSENT && !writer->below)
		return 0;
	int directory = layer_enter(writer, path, error);
	if (directory < 0)
		return -1;
	if (version->kind == VERSION_DIRECTORY) {
		replace_string(&writer->leaf, NULL);
		if (open_directory(writer, directory, name, path, version, error) < 0)
			return -1;
		if (time == TIME_PRESENT)
			innermost(writer)->mtime = (struct timespec){ 0 };
	} else if (version_has_content(version)) {
		if (put_content(version, directory, name, time, &file, error) < 0)
			return -1;
	} else if (mknodat(directory, name, S_IFCHR, makedev(0, 0)) < 0) {
		return error_errno(error, "cannot store the deletion of %s", path);
	}
	layer_note(writer, version->size, &file);
	FAULT_POINT("layer.entry_written");
	return 0;
}

int layer_make_opaque(LayerWriter *writer, Error *error)
{
	if (fsetxattr(innermost(writer)->fd, OPAQUE_ATTRIBUTE, "y", 1, 0) < 0)
		return error_errno(error, "cannot store the directory %s", innermost(writer)->path);
	return 0;
}

int layer_keep_before(LayerWriter *writer, size_t index, const Change *change, Error *error)
{
	char name[40];

	if (!version_has_content(&change->before))
		return 0;
	if (!TAKE(writer->has_before, true) && mkdirat(writer->fd, LAYER_BEFORE, 0700) < 0)
		return error_errno(error, "cannot keep the former version of %s", change->path);
	snprintf(name, sizeof(name), LAYER_BEFORE "/%zu", index);
	return put_content(&change->before, writer->fd, name, TIME_KEPT, NULL, error);
}

int layer_commit(LayerWriter *writer, LayerId *id, Error *error)
{
	_cleanup_(strlist_clear) StringList parents = { 0 };
	Stack *stack = writer->stack;

	*id = 0;
	if (writer->below && writer->entries == 0) {
		layer_abort(writer);
		return 0;
	}
	while (writer->open.count > 0)
		if (finish_innermost(writer, error) < 0)
			return -1;
	strlist_add(&parents, "layers");
	if (!writer->scratch && (durable_wait_tree(writer->fd) < 0 || durable_wait(stack->fd, &parents) < 0))
		return error_errno(error, "cannot write a layer to %s", stack->layer_directory);
	if (db_run(stack->db, "INSERT OR REPLACE INTO layers VALUES (?, ?)",
		   DB_VALUES(DB_INT(writer->id), DB_INT(writer->entries + writer->bytes / LAYER_WEIGHT_BYTES)), error) < 0)
		return -1;
	FAULT_POINT("layer.finished");
	*id = writer->id;
	release(writer);
	return 0;
}

static int write_side(Stack *stack, Tree *below, const ChangeSet *changes, bool before, LayerTime time, LayerId *id,
		      Error *error)
{
	_cleanup_layer_ LayerWriter writer = { 0 };

	*id = 0;
	if (changes->count == 0)
		return 0;
	if (layer_begin(&writer, stack, below, error) < 0)
		return -1;
	ARRAY_FOREACH(change, changes)
		if (layer_put(&writer, change->path, before ? &change->before : &change->after, time, error) < 0)
			return -1;
	return layer_commit(&writer, id, error);
}

int layer_write(Stack *stack, Tree *below, const ChangeSet *changes, LayerTime time, LayerId *id, Error *error)
{
	return write_side(stack, below, changes, false, time, id, error);
}

int layer_write_reverse(Stack *stack, Tree *below, const ChangeSet *changes, LayerId *id, Error *error)
{
	return write_side(stack, below, changes, true, TIME_KEPT, id, error);
}

int layer_write_side(Stack *stack, Tree *tree, const StringList *paths, LayerId *id, Error *error)
{
	_cleanup_(strlist_clear) StringList all = { 0 };
	_cleanup_(changes_clear) ChangeSet side = { 0 };

	strlist_add_all(&all, paths);
	strlist_add_ancestors(&all);
	ARRAY_FOREACH(path, &all)
		if (tree_find(tree, *path, &changes_add(&side, *path, NULL, NULL)->after, error) < 0)
			return -1;
	return layer_write(stack, NULL, &side, TIME_KEPT, id, error);
}

int layer_weight(const Stack *stack, LayerId id, int64_t *weight, Error *error)
{
	return db_get_int(stack->db, "SELECT weight FROM layers WHERE id = ?", DB_VALUES(DB_INT(id)), weight, error);
}

int layer_delete(const Stack *stack, LayerId id, Error *error)
{
	stack_trash(stack, layer_path(id).text);
	FAULT_POINT("gc.layer_trashed");
	return db_run(stack->db, "DELETE FROM layers WHERE id = ?", DB_VALUES(DB_INT(id)), error);
}

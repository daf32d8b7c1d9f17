#include "overlay/layer.h"

#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "overlay/crew.h"
#include "overlay/durable.h"
#include "overlay/provisional.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/path.h"

/* Making a file costs about what copying this much does. */
#define FILE_COST (32 * KIB)
#define STRETCH_COST (8 * MIB)
/* Less work is not worth a thread, and a smaller snapshot is on the disk at once. */
#define LARGE_COST (4 * MIB)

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
static int finish_directory(const OpenDirectory *directory, int fd, Error *error)
{
	const struct timespec times[2] = { { .tv_nsec = UTIME_OMIT }, directory->mtime };

	if (fd < 0 || fchmod(fd, directory->mode) < 0 || (directory->mtime.tv_sec != 0 && futimens(fd, times) < 0))
		return error_errno(error, "cannot store the directory %s", directory->path);
	return 0;
}

static int finish_innermost(LayerWriter *writer, Error *error)
{
	OpenDirectory *directory = innermost(writer);

	if (writer->bookings.count > 0) {
		close_fd(&directory->fd);
		*ARRAY_PUSH(&writer->unfinished) = *directory;
		directory->path = NULL;
	} else if (finish_directory(directory, directory->fd, error) < 0) {
		return -1;
	}
	drop_innermost(writer);
	return 0;
}

static int finish_directories(LayerWriter *writer, Error *error)
{
	ARRAY_FOREACH(directory, &writer->unfinished) {
		_cleanup_close_ int fd =
			open_beneath(writer->open.items[0].fd, directory->path, O_RDONLY | O_DIRECTORY, 0);

		if (finish_directory(directory, fd, error) < 0)
			return -1;
	}
	while (writer->open.count > 0)
		if (finish_innermost(writer, error) < 0)
			return -1;
	return 0;
}

static void release(LayerWriter *writer)
{
	while (writer->open.count > 0)
		drop_innermost(writer);
	ARRAY_FOREACH(directory, &writer->unfinished)
		free(directory->path);
	free(writer->open.items);
	free(writer->unfinished.items);
	free(writer->bookings.items);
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

static bool is_large(const LayerWriter *writer)
{
	return writer->entries * FILE_COST + writer->bytes >= LARGE_COST;
}

static void start_writing(const LayerWriter *writer, int *file)
{
	if (!writer->scratch && writer->entries <= DURABLE_ONE_BY_ONE_MAX && !(writer->snapshot && is_large(writer)))
		durable_start(file);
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
	writer->entries++;
	writer->bytes += version->size;
	start_writing(writer, &file);
	FAULT_POINT("layer.entry_written");
	return 0;
}

static bool are_siblings(const char *a, const char *b)
{
	size_t length = (size_t)(path_name(a) - a);

	return (size_t)(path_name(b) - b) == length && memcmp(a, b, length) == 0;
}

int layer_book(LayerWriter *writer, const char *path, uint64_t size, void *item, Error *error)
{
	size_t count = writer->bookings.count;

	if (writer->leaf && path_below(path, writer->leaf))
		return 0;
	if (layer_enter(writer, path, error) < 0)
		return -1;
	/* Two threads that create in one directory would only wait for each other. */
	bool leads = count == 0 || !are_siblings(path, writer->bookings.items[count - 1].path) ||
		     writer->bookings.stretch_bytes + size > STRETCH_COST;
	*ARRAY_PUSH(&writer->bookings) = (Booking){ path, item, leads };
	writer->bookings.stretch_bytes = (leads ? 0 : writer->bookings.stretch_bytes) + FILE_COST + size;
	writer->entries++;
	writer->bytes += size;
	return 0;
}

typedef struct Filling {
	const LayerWriter *writer;
	LayerMake *make;
	void *context;
} Filling;

static int fill_stretch(void *context, size_t first, Error *error)
{
	const Filling *filling = context;
	const LayerWriter *writer = filling->writer;
	const Booking *bookings = writer->bookings.items;

	if (!bookings[first].leads)
		return 0;
	_cleanup_close_ int directory = open_parent_beneath(writer->open.items[0].fd, bookings[first].path);
	if (directory < 0)
		return error_errno(error, "cannot store %s", bookings[first].path);
	for (size_t i = first; i == first || (i < writer->bookings.count && !bookings[i].leads); i++) {
		_cleanup_close_ int file = -1;

		if (filling->make(filling->context, bookings[i].item, directory, &file, error) < 0)
			return -1;
		start_writing(writer, &file);
		FAULT_POINT("layer.entry_written");
	}
	return 0;
}

int layer_fill(LayerWriter *writer, LayerMake *make, void *context, Error *error)
{
	Filling filling = { writer, make, context };
	int result =
		crew_run(is_large(writer) ? crew_cores() : 1, writer->bookings.count, fill_stretch, &filling, error);

	writer->bookings.count = 0;
	return result;
}

static int make_after(void *time, void *item, int directory, int *file, Error *error)
{
	const Change *change = item;

	return put_content(&change->after, directory, path_name(change->path), *(LayerTime *)time, file, error);
}

int layer_put_changes(LayerWriter *writer, const ChangeSet *changes, LayerTime time, Error *error)
{
	ARRAY_FOREACH(change, changes)
		if ((version_has_content(&change->after)
			     ? layer_book(writer, change->path, change->after.size, change, error)
			     : layer_put(writer, change->path, &change->after, time, error)) < 0)
			return -1;
	return layer_fill(writer, make_after, &time, error);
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

static int make_durable(const LayerWriter *writer, Error *error)
{
	_cleanup_(strlist_clear) StringList parents = { 0 };
	const Stack *stack = writer->stack;

	if (provisional_settle(stack, error) < 0)
		return -1;
	if (writer->snapshot && is_large(writer) && provisional_mark(stack))
		return 0;
	strlist_add(&parents, "layers");
	if (durable_wait_tree(writer->fd) < 0 || durable_wait(stack->fd, &parents) < 0)
		return error_errno(error, "cannot write a layer to %s", stack->layer_directory);
	return 0;
}

int layer_commit(LayerWriter *writer, LayerId *id, Error *error)
{
	Stack *stack = writer->stack;

	*id = 0;
	if (writer->below && writer->entries == 0) {
		layer_abort(writer);
		return 0;
	}
	if (finish_directories(writer, error) < 0 || (!writer->scratch && make_durable(writer, error) < 0))
		return -1;
	if (db_run(stack->db, "INSERT OR REPLACE INTO layers VALUES (?, ?)",
		   DB_VALUES(DB_INT(writer->id), DB_INT(writer->entries + writer->bytes / LAYER_WEIGHT_BYTES)),
		   error) < 0)
		return -1;
	FAULT_POINT("layer.finished");
	*id = writer->id;
	release(writer);
	return 0;
}

int layer_write(Stack *stack, Tree *below, const ChangeSet *changes, LayerTime time, LayerId *id, Error *error)
{
	_cleanup_layer_ LayerWriter writer = { 0 };

	*id = 0;
	if (changes->count == 0)
		return 0;
	if (layer_begin(&writer, stack, below, error) < 0 || layer_put_changes(&writer, changes, time, error) < 0)
		return -1;
	return layer_commit(&writer, id, error);
}

int layer_write_reverse(Stack *stack, Tree *below, const ChangeSet *changes, LayerId *id, Error *error)
{
	_cleanup_free_ Change *borrowed = xcalloc(changes->count, sizeof(Change));

	for (size_t i = 0; i < changes->count; i++)
		borrowed[i] = (Change){ .path = changes->items[i].path, .after = changes->items[i].before };
	return layer_write(stack, below, &(ChangeSet){ .items = borrowed, .count = changes->count }, TIME_KEPT, id,
			   error);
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

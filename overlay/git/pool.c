/*
 * A directory of the pool that is complete and durable gets the time of its original, and is not read again while the
 * two agree. So a repository in which little changed costs two stat() calls for each of its 256 fan-out directories.
 */
#include "overlay/git/pool.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "src/base/file.h"
#include "src/base/path.h"

#define PASSES_MAX 20
/* A directory changed so recently could change again and keep its time, where the clock is coarse. */
#define SETTLED_SECONDS 2
#define ALTERNATES "objects/info/alternates"

/* In the order of linking: git takes a pack to be there once its index is. */
static const char *const pack_suffixes[] = { ".pack", ".promisor", ".mtimes", ".rev", ".idx" };

typedef struct Stamp {
	char *path;
	struct timespec time;
} Stamp;

typedef struct Filling {
	int root; /* the store's directory in the pool */
	StringList copies; /* that have yet to reach the disk */
	struct {
		Stamp *items;
		size_t count;
		size_t capacity;
	} stamps;
	char *unreadable; /* the first such */
} Filling;

void object_stores_clear(ObjectStores *stores)
{
	ARRAY_FOREACH(store, stores) {
		free(store->objects);
		free(store->lfs);
	}
	free(stores->items);
	*stores = (ObjectStores){ 0 };
}

void object_stores_add(ObjectStores *stores, const char *objects, const char *lfs)
{
	ARRAY_FOREACH(store, stores)
		if (text_equal(store->objects, objects))
			return;
	ObjectStore store = { xstrdup(objects), lfs ? xstrdup(lfs) : path_absolute(objects, "../lfs") };
	*ARRAY_PUSH(stores) = store;
}

ShortText pool_name(const char *objects)
{
	ShortText name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64, hash_text(HASH_START, objects));
	return name;
}

static void filling_clear(Filling *filling)
{
	close_fd(&filling->root);
	strlist_clear(&filling->copies);
	ARRAY_FOREACH(stamp, &filling->stamps)
		free(stamp->path);
	free(filling->stamps.items);
	free(filling->unreadable);
}

static bool is_hex(const char *name, size_t shortest, size_t longest)
{
	size_t length = strspn(name, "0123456789abcdef");

	return !name[length] && length >= shortest && length <= longest;
}

static int list_path(int directory, const char *path, StringList *names)
{
	_cleanup_close_ int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
	return list_directory(fd, names);
}

/* For a call on @source that has just failed. What has gone, or is not ours to read, stops nothing. */
static int tolerate(Filling *filling, const char *source, Error *error)
{
	if (errno == EACCES && !filling->unreadable)
		filling->unreadable = xstrdup(source);
	return errno == ENOENT || errno == EACCES ? 0 : error_errno(error, "cannot keep %s for sessions", source);
}

static int copy_object(Filling *filling, const char *source, const char *target, const struct stat *status)
{
	_cleanup_close_ int from = open(source, O_RDONLY | O_CLOEXEC);
	_cleanup_close_ int to = -1;

	if (from < 0)
		return -1;
	(void)unlinkat(filling->root, "incoming", 0);
	to = openat(filling->root, "incoming", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
	if (to < 0 || copy_content(from, to, (uint64_t)status->st_size) < 0) {
		int cause = errno;
		(void)unlinkat(filling->root, "incoming", 0);
		errno = cause;
		return -1;
	}
	(void)sync_file_range(to, 0, 0, SYNC_FILE_RANGE_WRITE);
	if (renameat(filling->root, "incoming", filling->root, target) < 0)
		return -1;
	strlist_add(&filling->copies, target);
	return 0;
}

static int keep_object(Filling *filling, const char *from, const char *to, const char *name, Error *error)
{
	_cleanup_free_ char *source = path_join(from, name);
	_cleanup_free_ char *target = path_join(to, name);
	struct stat original;
	struct stat kept;

	if (stat(source, &original) < 0)
		return tolerate(filling, source, error);
	/* A copy of another size is one that a power cut left short. */
	if (!S_ISREG(original.st_mode) ||
	    (fstatat(filling->root, target, &kept, 0) == 0 && kept.st_size == original.st_size))
		return 0;
	if (linkat(AT_FDCWD, source, filling->root, target, AT_SYMLINK_FOLLOW) == 0 ||
	    copy_object(filling, source, target, &original) == 0)
		return 0;
	return tolerate(filling, source, error);
}

/* Whether @target is stamped with @time. If not, it will be once the filling is done. */
static bool is_current(Filling *filling, const char *target, struct timespec time)
{
	struct timespec now;
	struct stat kept;

	if (fstatat(filling->root, target, &kept, 0) == 0 && (kept.st_mode & S_ISVTX)) {
		if (kept.st_mtim.tv_sec == time.tv_sec && kept.st_mtim.tv_nsec == time.tv_nsec)
			return true;
		(void)fchmodat(filling->root, target, 0755, 0);
	}
	clock_gettime(CLOCK_REALTIME, &now);
	if (time.tv_sec + SETTLED_SECONDS < now.tv_sec)
		*ARRAY_PUSH(&filling->stamps) = (Stamp){ xstrdup(target), time };
	return false;
}

/* Objects that are named by their hash, beneath @levels of directories with names of two digits. */
static int keep_hashed(Filling *filling, const char *source, const char *target, unsigned levels, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	struct stat status;

	if (levels == 0 && stat(source, &status) == 0 && is_current(filling, target, status.st_mtim))
		return 0;
	if (list_path(AT_FDCWD, source, &names) < 0)
		return tolerate(filling, source, error);
	if (names.count > 0 && make_directories(filling->root, target, 0755) < 0)
		return error_errno(error, "cannot make a directory for the objects of %s", source);
	ARRAY_FOREACH(name, &names) {
		if (levels == 0 && is_hex(*name, 38, 64) && keep_object(filling, source, target, *name, error) < 0)
			return -1;
		if (levels == 0 || !is_hex(*name, 2, 2))
			continue;
		_cleanup_free_ char *from = path_join(source, *name);
		_cleanup_free_ char *to = path_join(target, *name);
		if (keep_hashed(filling, from, to, levels - 1, error) < 0)
			return -1;
	}
	return 0;
}

/* The files of the packs in @directory, in the order of linking. */
static int list_packs(const char *directory, StringList *files)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (list_path(AT_FDCWD, directory, &names) < 0)
		return -1;
	strlist_sort_paths(&names);
	for (size_t i = 0; i < ARRAY_SIZE(pack_suffixes); i++)
		ARRAY_FOREACH(name, &names)
			if (**name != '.' && text_ends_with(*name, pack_suffixes[i]))
				strlist_add(files, *name);
	return 0;
}

static bool has_pack_for(const Filling *filling, const char *name)
{
	_cleanup_free_ char *pack = xasprintf("objects/pack/%.*s.pack", (int)(strrchr(name, '.') - name), name);

	return faccessat(filling->root, pack, F_OK, 0) == 0;
}

/*
 * Git deletes an object only after it has put it elsewhere, and each such move adds or removes a pack. So a pass
 * with the same packs before and after it has missed nothing, and gives 1.
 */
static int keep_objects_once(Filling *filling, const char *objects, Error *error)
{
	_cleanup_free_ char *packs = path_join(objects, "pack");
	_cleanup_(strlist_clear) StringList before = { 0 };
	_cleanup_(strlist_clear) StringList after = { 0 };

	if (list_packs(packs, &before) < 0 && tolerate(filling, packs, error) < 0)
		return -1;
	if (keep_hashed(filling, objects, "objects", 1, error) < 0)
		return -1;
	ARRAY_FOREACH(name, &before)
		if ((text_ends_with(*name, ".pack") || has_pack_for(filling, *name)) &&
		    keep_object(filling, packs, "objects/pack", *name, error) < 0)
			return -1;
	if (list_packs(packs, &after) < 0 && tolerate(filling, packs, error) < 0)
		return -1;
	_cleanup_free_ char *first = strlist_join(&before, "/");
	_cleanup_free_ char *second = strlist_join(&after, "/");
	return text_equal(first, second);
}

/* Git-lfs moves each new object in from one of its own directories, so their times stand for the whole store. */
static int keep_lfs(Filling *filling, const char *lfs, Error *error)
{
	static const char *const entrances[] = { "tmp", "incomplete" };
	_cleanup_free_ char *objects = path_join(lfs, "objects");
	struct stat status;

	if (stat(objects, &status) < 0)
		return 0;
	struct timespec latest = status.st_mtim;
	for (size_t i = 0; i < ARRAY_SIZE(entrances); i++) {
		_cleanup_free_ char *path = path_join(lfs, entrances[i]);
		if (stat(path, &status) == 0 && status.st_mtim.tv_sec > latest.tv_sec)
			latest = status.st_mtim;
	}
	return is_current(filling, "lfs", latest) ? 0 : keep_hashed(filling, objects, "lfs/objects", 2, error);
}

static void list_alternates(const char *objects, StringList *alternates)
{
	_cleanup_free_ char *path = path_join(objects, "info/alternates");
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (read_file(AT_FDCWD, path, MIB, &text) < 0)
		return;
	char *rest = text.data;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		_cleanup_free_ char *joined = path_join(*line == '/' ? "" : objects, line);
		char *real = *line && *line != '#' ? path_real(joined) : NULL;
		if (real)
			strlist_take(alternates, real);
	}
}

/* The lines are relative, so that they hold on the host and in a session. Former ones stay, for older sessions. */
static int chain_alternates(Filling *filling, const char *objects, ObjectStores *stores)
{
	_cleanup_(strlist_clear) StringList alternates = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };

	list_alternates(objects, &alternates);
	if (alternates.count > 0 && read_file(filling->root, ALTERNATES, MIB, &text) < 0 && errno != ENOENT)
		return -1;
	size_t known = text.size;
	ARRAY_FOREACH(alternate, &alternates) {
		ShortText name = pool_name(*alternate);

		object_stores_add(stores, *alternate, NULL);
		if (!strstr(buffer_text(&text), name.text))
			buffer_printf(&text, "../../%s/objects\n", name.text);
	}
	if (text.size == known)
		return 0;
	(void)unlinkat(filling->root, "incoming", 0);
	strlist_add(&filling->copies, ALTERNATES);
	if (write_file(filling->root, "incoming", text.data, text.size, 0644) < 0)
		return -1;
	return renameat(filling->root, "incoming", filling->root, ALTERNATES);
}

/* The sticky bit tells a stamp from a time that agrees by chance, as when both changed within one tick. */
static int finish(Filling *filling)
{
	ARRAY_FOREACH(copy, &filling->copies) {
		_cleanup_close_ int fd = openat(filling->root, *copy, O_RDONLY | O_CLOEXEC);
		if (fd < 0 || fsync(fd) < 0)
			return -1;
	}
	ARRAY_FOREACH(stamp, &filling->stamps)
		if (!filling->unreadable && fchmodat(filling->root, stamp->path, S_ISVTX | 0755, 0) == 0)
			(void)utimensat(filling->root, stamp->path, (struct timespec[]){ stamp->time, stamp->time }, 0);
	return 0;
}

static int fill_store(const char *pool, ObjectStores *stores, size_t index, StringList *warnings, Error *error)
{
	ObjectStore store = stores->items[index]; /* the array may move */
	_cleanup_free_ char *root = path_join(pool, pool_name(store.objects).text);
	_cleanup_(filling_clear) Filling filling = { .root = -1 };
	int complete = 0;

	if (make_directories(AT_FDCWD, root, 0755) == 0)
		filling.root = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (filling.root < 0 || make_directories(filling.root, "objects/pack", 0755) < 0 ||
	    make_directories(filling.root, "objects/info", 0755) < 0)
		return error_errno(error, "cannot make %s", root);
	for (unsigned pass = 0; pass < PASSES_MAX && complete == 0; pass++)
		complete = keep_objects_once(&filling, store.objects, error);
	if (complete == 0) {
		error_set(error, ERROR_BUSY, "git keeps repacking %s", store.objects);
		return error_hint(error, "try again when it has finished");
	}
	if (complete < 0 || keep_lfs(&filling, store.lfs, error) < 0)
		return -1;
	if (chain_alternates(&filling, store.objects, stores) < 0 || finish(&filling) < 0)
		return error_errno(error, "cannot write to %s", root);
	if (filling.unreadable)
		strlist_take(warnings, xasprintf("sessions lack some git objects: cannot read %s", filling.unreadable));
	return 0;
}

int pool_fill(const char *pool, ObjectStores *stores, StringList *warnings, Error *error)
{
	for (size_t i = 0; i < stores->count; i++)
		if (fill_store(pool, stores, i, warnings, error) < 0)
			return -1;
	return 0;
}

/* Removes from the pool's directory @kept all that @source lacks. */
static int drop_missing(const char *kept, const char *source)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	struct stat status;

	if (list_path(AT_FDCWD, kept, &names) < 0)
		return -1;
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *ours = path_join(kept, *name);
		_cleanup_free_ char *theirs = path_join(source, *name);

		if (stat(theirs, &status) < 0 ? errno == ENOENT && remove_tree(AT_FDCWD, ours) < 0
					      : S_ISDIR(status.st_mode) && drop_missing(ours, theirs) < 0)
			return -1;
	}
	return 0;
}

/* pool_fill() writes the alternates again. */
static int drop_from_store(const char *root, const ObjectStore *store)
{
	_cleanup_free_ char *alternates = path_join(root, ALTERNATES);
	_cleanup_free_ char *objects = path_join(root, "objects");
	_cleanup_free_ char *lfs = path_join(root, "lfs");

	if (remove_tree(AT_FDCWD, alternates) < 0 || drop_missing(objects, store->objects) < 0)
		return -1;
	return drop_missing(lfs, store->lfs);
}

int pool_prune(const char *pool, ObjectStores *stores, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(strlist_clear) StringList warnings = { 0 };

	if (pool_fill(pool, stores, &warnings, error) < 0)
		return -1;
	if (list_path(AT_FDCWD, pool, &names) < 0)
		return error_errno(error, "cannot list %s", pool);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *root = path_join(pool, *name);
		const ObjectStore *wanted = NULL;

		ARRAY_FOREACH(store, stores)
			if (text_equal(pool_name(store->objects).text, *name))
				wanted = store;
		if ((wanted ? drop_from_store(root, wanted) : remove_tree(AT_FDCWD, root)) < 0)
			return error_errno(error, "cannot prune %s", root);
	}
	/* This also brings what a repack in the meantime has moved. */
	return pool_fill(pool, stores, &warnings, error);
}

#include "src/fleet/mirror/stock.h"

#include <search.h>
#include <sys/xattr.h>

#include "overlay/durable.h"
#include "overlay/tree.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/sparse.h"
#include "src/fleet/mirror/entry.h"

#define ENTRIES_MAX 16000000

typedef struct Survey {
	Stock *stock;
	int root;
	bool immutable;
	Error *error;
} Survey;

static void item_free(void *pointer)
{
	StockItem *item = pointer;

	buffer_clear(&item->bytes);
	free(item->path);
	free(item);
}

void stock_clear(Stock *stock)
{
	memo_flush(stock->memo);
	tdestroy(TAKE_POINTER(stock->index), item_free);
	ARRAY_FOREACH(tree, &stock->trees)
		close_fd(&tree->fd);
	free(stock->trees.items);
	strlist_clear(&stock->fresh);
}

static void put(Stock *stock, StockItem item)
{
	StockItem *copy = xmalloc(sizeof(StockItem));

	*copy = item;
	StockItem **found = tsearch(copy, &stock->index, digest_compare);
	if (!found)
		out_of_memory();
	if (*found != copy)
		item_free(copy);
}

Digest stock_add_bytes(Stock *stock, Buffer *bytes)
{
	const Digest digest = digest_of_bytes(buffer_text(bytes), bytes->size);

	put(stock, (StockItem){ .digest = digest, .bytes = TAKE_STRUCT(*bytes) });
	return digest;
}

/* -1 and errno. @entry has the size that the file is taken to have. */
static int add_file(const Survey *survey, int directory, const char *path, Entry *entry)
{
	Stock *stock = survey->stock;
	struct stat status;
	Digest key;
	Digest later;
	bool has_key = memo_key(directory, path_name(path), survey->immutable, "file", &key);

	if (!has_key || stock->distrusts || !memo_find(stock->memo, &key, &entry->digest)) {
		_cleanup_close_ int fd = open_regular_beneath(directory, path_name(path), &status);

		if (fd < 0)
			return -1;
		if (!survey->immutable) {
			/* A write moves the file's time as it begins. A seek for data waits for its end. */
			sparse_next_data(fd, 0, entry->size);
			/* One through a mapping moves the time only if it finds the page clean. */
			sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
			strlist_add(&stock->fresh, path);
		}
		if (digest_of_file(fd, entry->size, &entry->digest) < 0)
			return -1;
		if (has_key && (uint64_t)status.st_size == entry->size &&
		    memo_key(fd, "", survey->immutable, "file", &later) && digest_equal(&key, &later))
			memo_note(stock->memo, &key, &entry->digest);
	}
	put(stock, (StockItem){ entry->digest, survey->root, xstrdup(path), .size = entry->size });
	return 0;
}

int stock_add_file(Stock *stock, const Version *version, Digest *digest, Error *error)
{
	const Survey survey = { stock, version->root, version->immutable, error };
	_cleanup_close_ int directory = open_parent_beneath(version->root, version->path);
	Entry entry = { .size = version->size };

	if (directory < 0 || add_file(&survey, directory, version->path, &entry) < 0)
		return error_errno(error, "cannot read %s", version->path);
	*digest = entry.digest;
	return 0;
}

/* 0 if the path has gone, or become something else, since it was listed. */
static int fail_unless_gone(const Survey *survey, const char *path)
{
	if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != EINVAL)
		return error_errno(survey->error, "cannot read %s", *path ? path : ".");
	survey->stock->spoiled = true;
	return 0;
}

static int add_directory(const Survey *survey, int fd, const char *path, Digest *digest);

static int add_entry(const Survey *survey, int directory, const char *path, Buffer *listing)
{
	_cleanup_free_ char *target = NULL;
	struct stat status;
	char value;

	if (fstatat(directory, path_name(path), &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_unless_gone(survey, path);
	Entry entry = { .name = path_name(path), .mode = status.st_mode & ACCESSPERMS, .mtime = status.st_mtim };
	if (S_ISREG(status.st_mode)) {
		entry.kind = ENTRY_FILE;
		entry.size = (uint64_t)status.st_size;
		if (add_file(survey, directory, path, &entry) < 0)
			return fail_unless_gone(survey, path);
	} else if (S_ISLNK(status.st_mode)) {
		entry.kind = ENTRY_LINK;
		if (!(target = read_link(directory, entry.name)))
			return fail_unless_gone(survey, path);
		entry.target = target;
	} else if (S_ISDIR(status.st_mode)) {
		_cleanup_close_ int fd = open_beneath(directory, entry.name, O_RDONLY | O_DIRECTORY, 0);

		if (fd < 0)
			return fail_unless_gone(survey, path);
		entry.kind = fgetxattr(fd, OPAQUE_ATTRIBUTE, &value, 1) == 1 && value == 'y' ? ENTRY_OPAQUE
											     : ENTRY_DIRECTORY;
		if (add_directory(survey, fd, path, &entry.digest) < 0)
			return -1;
	} else if (!is_whiteout(&status)) {
		entry.kind = S_ISSOCK(status.st_mode) ? ENTRY_SOCKET : ENTRY_FIFO;
	}
	entry_write(listing, &entry);
	return 0;
}

/* A deletion shows in its directory alone. */
static void note_if_fresh(Stock *stock, int directory, const char *path)
{
	Digest key;
	bool has_key = memo_key(directory, "", false, "names", &key);

	if (has_key && memo_find(stock->memo, &key, &(Digest){ 0 }))
		return;
	strlist_add(&stock->fresh, path);
	if (has_key)
		memo_note(stock->memo, &key, &key);
}

static int add_directory(const Survey *survey, int fd, const char *path, Digest *digest)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_(buffer_clear) Buffer listing = { 0 };

	if (!survey->immutable)
		note_if_fresh(survey->stock, fd, path);
	if (list_directory(fd, &names) < 0 && fail_unless_gone(survey, path) < 0)
		return -1;
	survey->stock->entries += names.count;
	if (survey->stock->entries > ENTRIES_MAX)
		return error_set(survey->error, ERROR_LIMIT, "there are more than %d files and directories",
				 ENTRIES_MAX);
	strlist_sort_paths(&names);
	ARRAY_FOREACH(name, &names) {
		_cleanup_free_ char *child = path_join(path, *name);

		if (tree_check_path(child, survey->error) < 0 || add_entry(survey, fd, child, &listing) < 0)
			return -1;
	}
	*digest = stock_add_bytes(survey->stock, &listing);
	return 0;
}

static int survey_tree(Stock *stock, StockTree *tree, bool immutable, Error *error)
{
	tree->surveyed = true;
	if (add_directory(&(Survey){ stock, tree->fd, immutable, error }, tree->fd, "", &tree->digest) < 0)
		return -1;
	if (tree->has_key && !stock->spoiled)
		memo_note(stock->memo, &tree->key, &tree->digest);
	return 0;
}

static StockTree *open_tree(Stock *stock, int directory, const char *path, Error *error)
{
	int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0) {
		error_errno(error, "cannot open %s", path);
		return NULL;
	}
	StockTree *tree = ARRAY_PUSH(&stock->trees);
	tree->fd = fd;
	return tree;
}

int stock_add_upper(Stock *stock, int directory, const char *path, Digest *digest, Error *error)
{
	StockTree *tree = open_tree(stock, directory, path, error);

	if (!tree || survey_tree(stock, tree, false, error) < 0)
		return -1;
	*digest = tree->digest;
	return durable_wait(tree->fd, &stock->fresh) < 0 ? error_errno(error, "cannot write its files to the disk") : 0;
}

int stock_add_layer(Stock *stock, int directory, const char *path, const char *witness, Digest *digest, Error *error)
{
	StockTree *tree = open_tree(stock, directory, path, error);

	if (!tree)
		return -1;
	tree->has_key = witness && memo_key(directory, witness, true, path, &tree->key);
	if ((!tree->has_key || stock->distrusts || !memo_find(stock->memo, &tree->key, &tree->digest)) &&
	    survey_tree(stock, tree, true, error) < 0)
		return -1;
	*digest = tree->digest;
	return 0;
}

/* The one that has @digest, or else any that may hold it. */
static StockTree *choose_unsurveyed(const Stock *stock, const Digest *digest)
{
	StockTree *choice = NULL;

	ARRAY_FOREACH(tree, &stock->trees)
		if (!tree->surveyed && (!choice || digest_equal(&tree->digest, digest)))
			choice = tree;
	return choice;
}

int stock_give(Stock *stock, const Digest *digest, const StockItem **item, Error *error)
{
	StockItem **found;

	for (StockTree *tree;
	     !(found = tfind(digest, &stock->index, digest_compare)) && (tree = choose_unsurveyed(stock, digest));)
		if (survey_tree(stock, tree, true, error) < 0)
			return -1;
	if (found ? TAKE((*found)->given, true) : ++stock->misses > ENTRIES_MAX)
		return refuse_peer(error, "one request for files after another");
	*item = found ? *found : NULL;
	return 0;
}

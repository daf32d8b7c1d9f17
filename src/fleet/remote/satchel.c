#include "src/fleet/remote/satchel.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/socket.h"
#include "src/base/text.h"

#define CHUNK (64 * KIB)
/* Of all the paths in a peer's list, which are kept in memory. */
#define PATHS_MAX (64 * MIB)
#define DRAFT ".ephrun-arriving"

/* On the stream, its path follows, and from the sender `size` bytes: a file's content or a link's target. */
typedef struct Header {
	uint64_t size;
	int64_t seconds;
	uint32_t nanoseconds;
	uint32_t mode; /* with the type; 0 from the sender for what is to be removed */
	uint32_t path_length; /* 0 ends a list */
	uint32_t wants_all; /* in the end of the receiver's */
} Header;

typedef struct Entry {
	char *path;
	Header header;
	struct timespec changed;
} Entry;

typedef struct EntryList {
	Entry *items;
	size_t count;
	size_t capacity;
} EntryList;

static void entry_list_clear(EntryList *list)
{
	ARRAY_FOREACH(entry, list)
		free(entry->path);
	free(list->items);
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const Entry *)a)->path, ((const Entry *)b)->path);
}

static Entry *find(const EntryList *list, char *path)
{
	return list->count ? bsearch(&(Entry){ .path = path }, list->items, list->count, sizeof(Entry), compare_entries)
			   : NULL;
}

static int too_large(Error *error)
{
	return error_set(error, ERROR_LIMIT, "it holds more than %d files or %s", SATCHEL_ENTRIES_MAX,
			 format_size(SATCHEL_BYTES_MAX).text);
}

static int list_one(int root, const char *path, EntryList *list, Error *error)
{
	_cleanup_close_ int fd = open_beneath(root, path, O_RDONLY | O_DIRECTORY, 0);
	_cleanup_(strlist_clear) StringList names = { 0 };
	struct stat status;

	if (fd < 0 || list_directory(fd, &names) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot read ~/%.600s", path);
	ARRAY_FOREACH(name, &names) {
		if (fstatat(fd, *name, &status, AT_SYMLINK_NOFOLLOW) < 0 || text_equal(*name, DRAFT) ||
		    !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode)) ||
		    strlen(path) + strlen(*name) + 1 >= PATH_MAX)
			continue;
		if (list->count == SATCHEL_ENTRIES_MAX)
			return too_large(error);
		Entry *entry = ARRAY_PUSH(list);
		*entry = (Entry){ path_join(path, *name),
				  { .mode = status.st_mode & (S_IFMT | ACCESSPERMS) },
				  status.st_ctim };
		if (S_ISDIR(status.st_mode))
			continue;
		entry->header.size = (uint64_t)status.st_size;
		entry->header.seconds = status.st_mtim.tv_sec;
		entry->header.nanoseconds = (uint32_t)status.st_mtim.tv_nsec;
	}
	return 0;
}

/* Sorted, so each directory comes before what it holds. */
static int list_all(int root, EntryList *list, Error *error)
{
	if (list_one(root, "", list, error) < 0)
		return -1;
	for (size_t i = 0; i < list->count; i++)
		if (S_ISDIR(list->items[i].header.mode) && list_one(root, list->items[i].path, list, error) < 0)
			return -1;
	array_sort(list->items, list->count, sizeof(Entry), compare_entries);
	return 0;
}

static int cut_short(Error *error)
{
	return error_set(error, ERROR_UNAVAILABLE, "its transfer was cut short");
}

static int put(int stream, const void *data, size_t size, Error *error)
{
	return size > 0 && socket_send_all(stream, data, size, NULL) < 0 ? cut_short(error) : 0;
}

static int get(int stream, void *data, size_t size, Error *error)
{
	return size > 0 && recv(stream, data, size, MSG_WAITALL) != (ssize_t)size ? cut_short(error) : 0;
}

static int put_header(int stream, Header header, const char *path, Error *error)
{
	_cleanup_(buffer_clear) Buffer packet = { 0 };

	header.path_length = (uint32_t)strlen(path);
	buffer_append(&packet, &header, sizeof(header));
	buffer_append_text(&packet, path);
	return put(stream, packet.data, packet.size, error);
}

/* 0 at the end of the list. */
static int get_header(int stream, Header *header, char path[PATH_MAX], Error *error)
{
	if (get(stream, header, sizeof(*header), error) < 0)
		return -1;
	if (header->path_length >= PATH_MAX)
		return error_set(error, ERROR_LIMIT, "a path in it is too long");
	path[header->path_length] = '\0';
	if (get(stream, path, header->path_length, error) < 0)
		return -1;
	if (*path == '/' || text_ends_with(path, "/") || path_has_part(path, "..") || path_has_part(path, "."))
		return error_set(error, ERROR_USAGE, "a path in it is malformed");
	return *path != '\0';
}

/* One that has shrunk meanwhile is filled up, and has another time by the next exchange. */
static int put_entry(int stream, int root, const Entry *entry, Error *error)
{
	_cleanup_free_ char *chunk = xmalloc(CHUNK);
	Header header = entry->header;
	struct stat status;

	if (S_ISDIR(header.mode))
		return put_header(stream, header, entry->path, error);
	_cleanup_close_ int fd = S_ISLNK(header.mode) ? open_parent_beneath(root, entry->path)
						      : open_regular_beneath(root, entry->path, &status);
	_cleanup_free_ char *target = fd >= 0 && S_ISLNK(header.mode) ? read_link(fd, path_name(entry->path)) : NULL;
	if (fd < 0 || (S_ISLNK(header.mode) && !target))
		return 0;
	header.size = target ? strlen(target) : header.size;
	if (put_header(stream, header, entry->path, error) < 0)
		return -1;
	if (target)
		return put(stream, target, header.size, error);
	for (uint64_t left = header.size; left > 0; left -= MIN(left, CHUNK)) {
		memset(chunk, 0, CHUNK);
		if (read(fd, chunk, MIN(left, CHUNK)) < 0)
			return error_errno(error, "cannot read ~/%.600s", entry->path);
		if (put(stream, chunk, MIN(left, CHUNK), error) < 0)
			return -1;
	}
	return 0;
}

static int get_list(int stream, EntryList *list, bool *wants_all, Error *error)
{
	char path[PATH_MAX];
	Header header;
	int more;

	for (size_t bytes = 0; (more = get_header(stream, &header, path, error)) > 0;) {
		if (list->count == SATCHEL_ENTRIES_MAX || (bytes += header.path_length) > PATHS_MAX)
			return too_large(error);
		header.path_length = 0;
		*ARRAY_PUSH(list) = (Entry){ .path = xstrdup(path), .header = header };
	}
	*wants_all = more == 0 && header.wants_all;
	array_sort(list->items, list->count, sizeof(Entry), compare_entries);
	return more;
}

static bool is_before(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec != b->tv_sec ? a->tv_sec < b->tv_sec : a->tv_nsec < b->tv_nsec;
}

int satchel_send(int stream, int directory, const struct timespec *since, Error *error)
{
	_cleanup_(entry_list_clear) EntryList ours = { 0 };
	_cleanup_(entry_list_clear) EntryList theirs = { 0 };
	bool wants_all;

	if (list_all(directory, &ours, error) < 0 || get_list(stream, &theirs, &wants_all, error) < 0)
		return -1;
	/* From the deepest on. */
	for (size_t i = since ? 0 : theirs.count; i-- > 0;) {
		const Entry *own = find(&ours, theirs.items[i].path);

		if ((!own || ((own->header.mode ^ theirs.items[i].header.mode) & S_IFMT)) &&
		    put_header(stream, (Header){ 0 }, theirs.items[i].path, error) < 0)
			return -1;
	}
	ARRAY_FOREACH(entry, &ours) {
		const Entry *other = find(&theirs, entry->path);
		bool due = !other || memcmp(&other->header, &entry->header, sizeof(Header)) != 0;

		if (due && (!since || wants_all || !is_before(&entry->changed, since)) &&
		    put_entry(stream, directory, entry, error) < 0)
			return -1;
	}
	return put_header(stream, (Header){ 0 }, "", error);
}

static int make_draft(int stream, int parent, const Header *header, Error *error)
{
	_cleanup_free_ char *chunk = xcalloc(1, CHUNK);

	unlinkat(parent, DRAFT, 0);
	if (S_ISLNK(header->mode)) {
		if (get(stream, chunk, header->size, error) < 0)
			return -1;
		return symlinkat(chunk, parent, DRAFT) < 0 ? error_errno(error, "cannot make a link") : 0;
	}
	_cleanup_close_ int fd = openat(parent, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || fchmod(fd, header->mode & ACCESSPERMS) < 0)
		return error_errno(error, "cannot make a file");
	for (uint64_t left = header->size; left > 0; left -= MIN(left, CHUNK)) {
		if (get(stream, chunk, MIN(left, CHUNK), error) < 0)
			return -1;
		if (write_all(fd, chunk, MIN(left, CHUNK)) < 0)
			return error_errno(error, "cannot write a file");
	}
	return 0;
}

static int take_entry(int stream, int root, const Header *header, const char *path, Error *error)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { header->seconds, header->nanoseconds } };
	_cleanup_close_ int parent = open_parent_beneath(root, path);
	const char *name = path_name(path);

	if (parent < 0)
		return header->mode ? error_errno(error, "cannot open its directory") : 0;
	if (!header->mode)
		return remove_tree(parent, name) < 0 ? error_errno(error, "cannot remove it") : 0;
	if (S_ISDIR(header->mode))
		return mkdirat(parent, name, (header->mode & ACCESSPERMS) | S_IRWXU) < 0 && errno != EEXIST
			       ? error_errno(error, "cannot make it")
			       : 0;
	if (!S_ISREG(header->mode) && (!S_ISLNK(header->mode) || header->size >= PATH_MAX))
		return error_set(error, ERROR_USAGE, "it is of no known kind");
	if (make_draft(stream, parent, header, error) < 0)
		return -1;
	utimensat(parent, DRAFT, times, AT_SYMLINK_NOFOLLOW);
	return renameat(parent, DRAFT, parent, name) < 0 ? error_errno(error, "cannot put it in place") : 0;
}

/* The limits are on what the directory holds, or it could grow by that much with each exchange. */
typedef struct Load {
	size_t entries;
	uint64_t bytes;
} Load;

static bool make_room(Load *load, Entry *former, const Header *header)
{
	/* A directory takes nothing's place. */
	if (former && former->header.mode && !S_ISDIR(header->mode)) {
		load->entries--;
		load->bytes -= former->header.size;
		former->header = (Header){ 0 };
	}
	if (!header->mode || (former && S_ISDIR(former->header.mode)))
		return true;
	if (++load->entries > SATCHEL_ENTRIES_MAX || header->size > SATCHEL_BYTES_MAX ||
	    load->bytes > SATCHEL_BYTES_MAX - header->size)
		return false;
	load->bytes += header->size;
	return true;
}

int satchel_receive(int stream, int directory, bool wants_all, Error *error)
{
	_cleanup_(entry_list_clear) EntryList ours = { 0 };
	Load load = { 0 };
	char path[PATH_MAX];
	Header header;
	int more;

	if (list_all(directory, &ours, error) < 0)
		return -1;
	ARRAY_FOREACH(entry, &ours) {
		if (put_header(stream, entry->header, entry->path, error) < 0)
			return -1;
		load.entries++;
		load.bytes += entry->header.size;
	}
	if (put_header(stream, (Header){ .wants_all = wants_all }, "", error) < 0)
		return -1;
	for (size_t count = 0; (more = get_header(stream, &header, path, error)) > 0;) {
		if (++count > (size_t)2 * SATCHEL_ENTRIES_MAX || !make_room(&load, find(&ours, path), &header))
			return too_large(error);
		if (take_entry(stream, directory, &header, path, error) < 0)
			return error_context(error, "~/%.600s", path);
	}
	return more;
}

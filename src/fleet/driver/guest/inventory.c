#include "src/fleet/driver/guest/inventory.h"

#include <search.h>

#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/fleet/driver/wire/plan.h"

#define INVENTORY_FILE_MAX (2 * GIB)

typedef struct Marks {
	uint64_t mode;
	uint64_t size;
	uint64_t written;
	/* These two also move when nothing was written, as by a copy-up. */
	uint64_t changed;
	uint64_t inode;
} Marks;

typedef struct Entry {
	const char *path; /* in the same allocation */
	Marks marks;
	bool seen;
} Entry;

static Marks marks_of(const struct stat *status)
{
	if (S_ISDIR(status->st_mode))
		return (Marks){ .mode = status->st_mode };
	return (Marks){ status->st_mode, (uint64_t)status->st_size, nanoseconds(status->st_mtim),
			nanoseconds(status->st_ctim), status->st_ino };
}

static int compare(const void *a, const void *b)
{
	return path_compare(((const Entry *)a)->path, ((const Entry *)b)->path);
}

static Entry *find(const Inventory *inventory, const char *path)
{
	Entry **found = (Entry **)tfind(&(Entry){ .path = path }, &inventory->entries, compare);

	return found ? *found : NULL;
}

static Entry *add(Inventory *inventory, const char *path)
{
	Entry *entry = find(inventory, path);

	if (entry)
		return entry;
	size_t size = strlen(path) + 1;
	entry = xcalloc(1, sizeof(Entry) + size);
	entry->path = memcpy(entry + 1, path, size);
	if (!tsearch(entry, &inventory->entries, compare))
		out_of_memory();
	inventory->count++;
	return entry;
}

void inventory_clear(Inventory *inventory)
{
	tdestroy(inventory->entries, free);
	*inventory = (Inventory){ 0 };
}

int inventory_load(const char *path, Inventory *inventory, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };

	if (read_file(AT_FDCWD, path, INVENTORY_FILE_MAX, &content) < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot read %s", path);
	Reader reader = { .data = content.data, .size = content.size };
	inventory->generation = reader_u64(&reader);
	while (reader.size > 0 && !reader.failed) {
		const char *name = reader_string(&reader);
		const void *marks = reader_bytes(&reader, sizeof(Marks));

		if (marks)
			memcpy(&add(inventory, name)->marks, marks, sizeof(Marks));
	}
	return reader.failed ? error_set(error, ERROR_FAILED, "%s is damaged", path) : 0;
}

/* NULL unless this is the visit that comes in order. */
static Entry *visited(const void *node, VISIT visit)
{
	return visit == postorder || visit == leaf ? *(Entry *const *)node : NULL;
}

static void put_entry(const void *node, VISIT visit, void *out)
{
	const Entry *entry = visited(node, visit);

	if (!entry)
		return;
	buffer_put_string(out, entry->path);
	buffer_append(out, &entry->marks, sizeof(Marks));
}

int inventory_save(const char *path, const Inventory *inventory, Error *error)
{
	_cleanup_(buffer_clear) Buffer content = { 0 };

	buffer_put_u64(&content, inventory->generation);
	twalk_r(inventory->entries, put_entry, &content);
	return replace_file(path, &content, error);
}

bool inventory_see(Inventory *inventory, const char *path, const struct stat *status)
{
	Entry *entry = find(inventory, path);
	const Marks marks = marks_of(status);

	if (entry)
		entry->seen = true;
	return entry && memcmp(&entry->marks, &marks, sizeof(marks)) == 0;
}

bool inventory_is_behind(const Inventory *inventory, const char *path, const struct stat *status)
{
	const Entry *entry = find(inventory, path);
	const Marks marks = marks_of(status);

	return !entry || memcmp(&entry->marks, &marks, offsetof(Marks, changed)) != 0;
}

void inventory_set(Inventory *inventory, const char *path, const struct stat *status)
{
	Entry *entry = add(inventory, path);

	entry->marks = marks_of(status);
	entry->seen = inventory->altered = true;
}

void inventory_remove(Inventory *inventory, const char *path)
{
	Entry *entry = find(inventory, path);

	if (!entry)
		return;
	tdelete(entry, &inventory->entries, compare);
	free(entry);
	inventory->count--;
	inventory->altered = true;
}

static void add_if_unseen(const void *node, VISIT visit, void *paths)
{
	const Entry *entry = visited(node, visit);

	if (entry && !entry->seen)
		strlist_add(paths, entry->path);
}

void inventory_list_unseen(const Inventory *inventory, StringList *paths)
{
	twalk_r(inventory->entries, add_if_unseen, paths);
}

static void unsee(const void *node, VISIT visit, _unused_ void *context)
{
	if (visited(node, visit))
		visited(node, visit)->seen = false;
}

void inventory_unsee(Inventory *inventory)
{
	twalk_r(inventory->entries, unsee, NULL);
}

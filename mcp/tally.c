#include "mcp/tally.h"

#include "src/base/text.h"

#define TALLY_SIZE 1200

typedef struct Share {
	const char *path;
	size_t length; /* of the directory that starts it, with its slash */
	size_t count;
} Share;

/* A directory's own entry counts as lying in it. */
static char *place_of(const Json *change)
{
	return xasprintf("%s%s", json_get_string(change, "path"),
			 text_equal(json_get_string(change, "type"), "directory") ? "/" : "");
}

/* Of the deepest directory that holds them all, with its slash. */
static size_t common_length(const StringList *paths)
{
	size_t length = paths->count > 0 ? strlen(paths->items[0]) : 0;

	ARRAY_FOREACH(path, paths)
		while (length > 0 &&
		       (paths->items[0][length - 1] != '/' || strncmp(*path, paths->items[0], length) != 0))
			length--;
	return length;
}

static int largest_first(const void *left, const void *right)
{
	const Share *a = left;
	const Share *b = right;

	return a->count == b->count ? strcmp(a->path, b->path) : a->count > b->count ? -1 : 1;
}

char *tally_by_directory(const Json *changes)
{
	_cleanup_(strlist_clear) StringList paths = { 0 };
	_cleanup_(buffer_clear) Buffer text = { 0 };
	struct {
		Share *items;
		size_t count;
		size_t capacity;
	} shares = { 0 };

	JSON_FOREACH(change, changes)
		strlist_take(&paths, place_of(change));
	size_t common = common_length(&paths);
	size_t others = paths.count;

	/* The list is in path order, so a directory's changes follow one another. */
	ARRAY_FOREACH(path, &paths) {
		const char *slash = strchr(*path + common, '/');
		size_t length = slash ? (size_t)(slash - *path) + 1 : 0;
		Share *last = shares.count > 0 ? &shares.items[shares.count - 1] : NULL;

		if (last && last->length == length && strncmp(last->path, *path, length) == 0)
			last->count++;
		else if (slash)
			*ARRAY_PUSH(&shares) = (Share){ *path, length, 1 };
	}
	if (shares.count > 0)
		qsort(shares.items, shares.count, sizeof(Share), largest_first);
	ARRAY_FOREACH(share, &shares) {
		if (text.size + share->length > TALLY_SIZE)
			break;
		buffer_printf(&text, "%s%zu under %.*s", text.size > 0 ? ", " : "", share->count, (int)share->length,
			      share->path);
		others -= share->count;
	}
	free(shares.items);
	if (text.size == 0)
		buffer_append_text(&text, "all in one directory");
	else if (others > 0)
		buffer_printf(&text, ", %zu elsewhere", others);
	return buffer_take(&text);
}

#include "src/base/strlist.h"

#include <string.h>

#include "src/base/path.h"
#include "src/base/text.h"

void strlist_clear(StringList *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (StringList){ 0 };
}

void strlist_take(StringList *list, char *text)
{
	list->items = array_reserve(list->items, list->count + 1, &list->capacity, sizeof(char *));
	list->items[list->count++] = text;
}

void strlist_add(StringList *list, const char *text)
{
	strlist_take(list, xstrdup(text));
}

void strlist_add_once(StringList *list, const char *text)
{
	if (!strlist_contains(list, text))
		strlist_add(list, text);
}

void strlist_add_all(StringList *list, const StringList *other)
{
	for (size_t i = 0; i < other->count; i++)
		strlist_add(list, other->items[i]);
}

bool strlist_contains(const StringList *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], text) == 0)
			return true;
	return false;
}

const char *strlist_find_variable(const StringList *environment, const char *name)
{
	ARRAY_FOREACH(item, environment) {
		const char *rest = text_after(*item, name);
		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}

uint64_t strlist_hash(uint64_t hash, const StringList *list)
{
	ARRAY_FOREACH(item, list)
		hash = hash_text(hash, *item);
	return hash;
}

char *strlist_join(const StringList *list, const char *separator)
{
	Buffer joined = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		if (i > 0)
			buffer_append_text(&joined, separator);
		buffer_append_text(&joined, list->items[i]);
	}
	return buffer_take(&joined);
}

void strlist_put(Buffer *out, const StringList *list)
{
	buffer_put_u32(out, list ? (uint32_t)list->count : 0);
	for (size_t i = 0; list && i < list->count; i++)
		buffer_put_string(out, list->items[i]);
}

void strlist_get(Reader *reader, StringList *list)
{
	for (uint32_t left = reader_u32(reader); left > 0 && !reader->failed; left--)
		strlist_add(list, reader_string(reader));
}

static int compare_items(const void *a, const void *b)
{
	return path_compare(*(char *const *)a, *(char *const *)b);
}

void strlist_sort_paths(StringList *list)
{
	size_t kept = 1;

	if (list->count == 0)
		return;
	array_sort(list->items, list->count, sizeof(char *), compare_items);
	for (size_t i = 1; i < list->count; i++) {
		char *item = TAKE_POINTER(list->items[i]);
		if (strcmp(list->items[kept - 1], item) == 0)
			free(item);
		else
			list->items[kept++] = item;
	}
	list->count = kept;
}

void strlist_add_ancestors(StringList *list)
{
	strlist_sort_paths(list);
	for (size_t i = 0, count = list->count; i < count; i++) {
		_cleanup_free_ char *ancestor = xstrdup(list->items[i]);
		while (path_strip_last(ancestor) && *ancestor && !(i > 0 && path_below(list->items[i - 1], ancestor)))
			strlist_add(list, ancestor);
	}
	strlist_sort_paths(list);
}

bool strlist_has_path(const StringList *list, const char *path)
{
	return list->count > 0 && bsearch(&path, list->items, list->count, sizeof(char *), compare_items);
}

bool strlist_covers_path(const StringList *list, const char *path)
{
	if (list->count == 0)
		return false;
	_cleanup_free_ char *prefix = xstrdup(path);
	do {
		if (strlist_has_path(list, prefix))
			return true;
	} while (path_strip_last(prefix));
	return false;
}

bool strlist_equal(const StringList *a, const StringList *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if (strcmp(a->items[i], b->items[i]) != 0)
			return false;
	return a->count == b->count;
}

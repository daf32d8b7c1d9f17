/* A list that owns its strings. Sorted, it serves as a set of paths. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/memory.h"

/* Starts as { 0 }. Once anything was added, a NULL follows the last item, so `items` can be an argv. */
typedef struct StringList {
	char **items;
	size_t count;
	size_t capacity;
} StringList;

void strlist_clear(StringList *list);
void strlist_add(StringList *list, const char *text);
/* Takes over @text. */
void strlist_take(StringList *list, char *text);
/* Unless the list has it, which takes a linear search. */
void strlist_add_once(StringList *list, const char *text);
void strlist_add_all(StringList *list, const StringList *other);
/* A linear search; the list need not be sorted. */
bool strlist_contains(const StringList *list, const char *text);
bool strlist_equal(const StringList *a, const StringList *b);
/* In a list of NAME=VALUE, the first value for @name; NULL if there is none. */
const char *strlist_find_variable(const StringList *environment, const char *name);
/* Goes on from @hash, as hash_text() does. */
uint64_t strlist_hash(uint64_t hash, const StringList *list);
char *strlist_join(const StringList *list, const char *separator);
/* The wire form: the count, then each string. A NULL @list is an empty one. */
void strlist_put(Buffer *out, const StringList *list);
void strlist_get(Reader *reader, StringList *list);

/* Sorts by path_compare() and drops repeats. */
void strlist_sort_paths(StringList *list);
/* The same, after adding every directory above each path, but for the root. */
void strlist_add_ancestors(StringList *list);
/* These two need a list sorted so. The second also accepts a directory above @path. */
bool strlist_has_path(const StringList *list, const char *path);
bool strlist_covers_path(const StringList *list, const char *path);

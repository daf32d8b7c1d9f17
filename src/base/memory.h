/*
 * Allocation. Running out of memory ends the process: every change to the store is safe against a crash, so that is
 * the one recovery path, and sizes that come from outside are bounded before they get here.
 */
#pragma once

#include <stdlib.h>

#include "src/base/macro.h"

#define _allocates_ __attribute__((returns_nonnull, warn_unused_result))

_Noreturn void out_of_memory(void);
_allocates_ void *xmalloc(size_t size);
_allocates_ void *xcalloc(size_t count, size_t size);
_allocates_ void *xreallocarray(void *pointer, size_t count, size_t size);
_allocates_ char *xstrdup(const char *text);
_allocates_ char *xstrndup(const char *text, size_t length);
_allocates_ _printf_(1, 2) char *xasprintf(const char *format, ...);
char *xstrdup_or_null(const char *text);

/* Frees *@slot and stores @text there, which it takes over. */
void replace_string(char **slot, char *text);

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}
#define _cleanup_free_ _cleanup_(free_pointer)

/* Makes room for item number @count and zeroes it. Returns the array, which may have moved. */
_allocates_ void *array_reserve(void *items, size_t count, size_t *capacity, size_t item_size);

/* Appends a zeroed item to any struct with `items`, `count` and `capacity`, and gives its address. */
#define ARRAY_PUSH(array)                                                                   \
	((array)->items = array_reserve((array)->items, (array)->count, &(array)->capacity, \
					sizeof(__typeof__(*(array)->items))),               \
	 &(array)->items[(array)->count++])

#define ARRAY_FOREACH(item, array)                                                                                     \
	for (__typeof__((array)->items + 0) item = (array)->items; (item) && (item) < (array)->items + (array)->count; \
	     (item)++)

/* qsort, but an empty array may be NULL. */
void array_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));

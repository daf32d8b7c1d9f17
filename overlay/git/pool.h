/*
 * The pool: a directory for each object store of the checkout, NAME/objects, that only ever gains objects, so that a
 * `git gc` in the checkout takes nothing from a session. NAME/lfs/objects is where git-lfs looks beside an alternate.
 */
#pragma once

#include "src/base/error.h"
#include "src/base/strlist.h"
#include "src/base/text.h"

/* Absolute paths. The first has no link in it; the second need not exist. */
typedef struct ObjectStore {
	char *objects;
	char *lfs;
} ObjectStore;

typedef struct ObjectStores {
	ObjectStore *items;
	size_t count;
	size_t capacity;
} ObjectStores;

void object_stores_clear(ObjectStores *stores);
/* Does nothing for a store that is there. With @lfs NULL, that is beside @objects. */
void object_stores_add(ObjectStores *stores, const char *objects, const char *lfs);

ShortText pool_name(const char *objects);

/*
 * Adds to @pool all that @stores and their alternates had when the call began, even while git repacks them.
 * Copies are synced. The alternates join @stores. What may not be read is named in @warnings.
 */
int pool_fill(const char *pool, ObjectStores *stores, StringList *warnings, Error *error);
/* Leaves in @pool just what @stores and their alternates have now. */
int pool_prune(const char *pool, ObjectStores *stores, Error *error);

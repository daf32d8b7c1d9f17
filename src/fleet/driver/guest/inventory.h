/* What one side's files were like when both sides last had them alike. What differs from it is that side's to send. */
#pragma once

#include <sys/stat.h>

#include "src/base/error.h"
#include "src/base/strlist.h"

#define INVENTORY_ENTRIES_MAX 4000000

/* Starts as { 0 }. */
typedef struct Inventory {
	void *entries; /* by tsearch() */
	size_t count;
	uint64_t generation; /* how many of the guest's answers home has had in whole */
	bool altered; /* since it was loaded */
} Inventory;

void inventory_clear(Inventory *inventory);
/* A missing file is an empty one. */
int inventory_load(const char *path, Inventory *inventory, Error *error);
int inventory_save(const char *path, const Inventory *inventory, Error *error);

/* Notes that @path is there, and says whether it is as recorded. */
bool inventory_see(Inventory *inventory, const char *path, const struct stat *status);
/* Whether it has been written since it was recorded, or has no record. */
bool inventory_is_behind(const Inventory *inventory, const char *path, const struct stat *status);
void inventory_set(Inventory *inventory, const char *path, const struct stat *status);
void inventory_remove(Inventory *inventory, const char *path);
/* Those that were neither seen nor set since it was loaded, by path_compare(). */
void inventory_list_unseen(const Inventory *inventory, StringList *paths);
/* For another look at the files. */
void inventory_unsee(Inventory *inventory);

static inline uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

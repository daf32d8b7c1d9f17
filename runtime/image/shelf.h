/*
 * The store on disk, for the files of this directory.
 *
 *   images/format               the version of this layout; without the file, 1
 *   images/names.json           each name, and the id that it points at; replaced as a whole
 *   images/trees/ID/root        the tree
 *   images/trees/ID/image.json  its source, size and configuration
 *   images/trees/ID/holds/      a link to each holder
 *   images/work/ID              an image being made or deleted; debris, unless a process has it locked
 *
 * An image is synced, then moved to trees/, and then named. A crash between the last two leaves one that has neither
 * name nor holder, which the next collection deletes.
 */
#pragma once

#include "runtime/image/store.h"
#include "src/base/json.h"
#include "src/base/text.h"

/* The store, locked. */
typedef struct Shelf {
	char *path;
	int fd; /* -1 if there is no store yet */
	Json *names;
} Shelf;

#define SHELF_NONE ((Shelf){ .fd = -1 })

int shelf_open(Shelf *shelf, const char *state, bool create, Error *error);
void shelf_close(Shelf *shelf);
int shelf_save_names(const Shelf *shelf, Error *error);
/* Makes what is in the directory @path of the store durable. Fails with errno. */
int shelf_sync(const Shelf *shelf, const char *path);
void shelf_list_ids(const Shelf *shelf, StringList *ids);
void shelf_list_names(const Shelf *shelf, const char *id, StringList *names);
int shelf_load(const Shelf *shelf, const char *id, Image *image, Error *error);

/* A directory under work/, which goes with all that is left in it. */
typedef struct Work {
	ShortText id;
	char *path;
	int fd;
} Work;

#define WORK_NONE ((Work){ .fd = -1 })

int work_begin(Work *work, const Shelf *shelf, Error *error);
void work_end(Work *work);
/*
 * Makes an image called @name of the directory @tree in @work. @record has `source`, `size` and `config`, which is as
 * in an OCI configuration.
 */
int work_install(const Work *work, const char *state, const char *tree, const char *name, Json *record, Image *image,
		 Error *error);
/* The `config` of a record. */
Json *image_config_to_json(const ImageConfig *config);
void image_config_from_json(const Json *json, ImageConfig *config);

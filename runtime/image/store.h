/*
 * One user's images, under the state directory. An image is one flattened OS tree that never changes, and is there
 * whole or not at all, through any crash. Names point at images. An image stays while it has a name or is held.
 *
 * Every file of a tree is the user's. A tree has only directories, regular files and symbolic links: no devices, no
 * set-id bits, no extended attributes. Its owner can read every file, and read, write and search every directory.
 *
 * Each function locks what it needs, so any thread may call any of them. @state is the state directory.
 */
#pragma once

#include "src/base/error.h"
#include "src/base/strlist.h"

#define IMAGE_ID_DIGITS 24

/* What an OCI configuration says of how to run an image. Starts as { 0 }; a string that is not given is NULL. */
typedef struct ImageConfig {
	StringList environment; /* NAME=VALUE */
	StringList entrypoint;
	StringList command;
	char *working_directory;
	char *user; /* as the image has it: "app", "1000", "app:staff" */
} ImageConfig;

/* Starts as { 0 }. */
typedef struct Image {
	char id[IMAGE_ID_DIGITS + 1];
	char *root; /* the absolute path of the tree, for a lower layer */
	StringList names;
	char *source; /* where it came from, for people */
	int64_t created_ms;
	uint64_t size; /* of its files, in bytes */
	ImageConfig config;
} Image;

void image_config_clear(ImageConfig *config);
void image_clear(Image *image);

/* @reference is a name, an id, or the first six or more digits of one. ERROR_NOT_FOUND comes with a hint. */
int image_find(const char *state, const char *reference, Image *image, Error *error);

/*
 * Finds an image and, in the same step, keeps it for as long as the absolute path @holder exists, such as a session's
 * directory. The hold is on disk, and ends by itself when that path goes. Holding again changes nothing. A name may
 * pass to another image meanwhile, so a holder remembers the id.
 */
int image_hold(const char *state, const char *reference, const char *holder, Image *image, Error *error);
/* Ends a hold whose path stays. */
void image_release(const char *state, const char *id, const char *holder);
/* Deletes the images that have neither name nor holder, and what a crash left. Cheap if there are none. */
void image_collect(const char *state);

typedef struct ListedImage {
	Image image;
	size_t holders;
} ListedImage;

typedef struct ImageList {
	ListedImage *items;
	size_t count;
	size_t capacity;
} ImageList;

void image_list_clear(ImageList *list);
/* By name, and those without one last. @faults gets a line for each image that cannot be read. */
int image_list(const char *state, ImageList *list, StringList *faults, Error *error);
/*
 * Takes the names off each of these images, or off none, and deletes those that are not held. Of each image, @removed
 * gets the id, the names that it had and the number of its holders.
 */
int image_remove(const char *state, const StringList *references, ImageList *removed, Error *error);

/* ERROR_USAGE unless @name can name an image. */
int image_check_name(const char *name, Error *error);

/* A new image: a base, with what an overlay on it has changed. */
typedef struct ImageCommit {
	const char *name; /* taken from the image that has it, if there is one */
	const char *source; /* for people: "session fix-login" */
	const char *base_id; /* an image, whose files are shared by hard links and whose configuration is kept; */
	const char *base_tree; /* or else the absolute path of a plain tree, which is copied */
	/*
	 * The absolute path of the upper directory of an overlayfs mounted with userxattr, and without redirect_dir or
	 * metacopy. It may be hostile and have any modes, and should be still. Whiteouts and opaque directories take
	 * effect; sockets and FIFOs are left out.
	 */
	const char *upper;
	const StringList *left_out; /* paths in @upper, as "etc/hosts", to ignore with all beneath them; or NULL */
	const StringList *withheld; /* the same, except that what was deleted there is deleted */
	bool (*cancelled)(void *context); /* asked a few times a second; or NULL */
	/* If set, no image is made: this is lent the tree, which it must not change, since the base shares its files.
	 */
	int (*borrow)(void *context, const char *tree, Error *error);
	void *context;
} ImageCommit;

int image_commit(const char *state, const ImageCommit *commit, Image *image, Error *error);

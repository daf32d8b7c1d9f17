/* The user's project directory, and what is known of it between one sync and the next. Used under the stack's lock. */
#pragma once

#include "overlay/merge/merge.h"
#include "overlay/stack.h"
#include "overlay/watcher.h"

typedef struct Checkout {
	char *path; /* NULL if the stack has none: it then counts as empty for good, and cannot be applied to */
	int fd; /* -1 until the first sync */
	struct stat status; /* of the root */
	struct stat store; /* of the state directory, which is left out should it lie within */
	Watcher watcher;
	uint64_t exclude_digest; /* of the patterns that the last scan used */
	StringList repositories; /* sorted */
	StringList git_directories; /* sorted: theirs that lie in the project under another name than .git */
	GitHead git_head; /* as of the stack's git layer */
	/* Edits that collide with unapplied work. They stay out of head, and are tried again when anything changes. */
	ConflictList collisions;
	StringList held;
} Checkout;

Checkout *checkout_new(const char *path, const char *state_directory);
void checkout_free(Checkout *checkout);

/* Makes sure that `fd` is the directory now at `path`, and brings the watcher's suspects up to date. */
int checkout_poll(Checkout *checkout, const Policy *policy, Error *error);
/* The live directory as a Tree. */
Tree *checkout_tree(const Checkout *checkout, Error *error);
/* For when head has moved by other means than a sync. */
void checkout_note_publish(Checkout *checkout, const ChangeSet *changes);

/* Finds, by stat() alone, the checkout's paths that no longer match their stamps. It also sets the watches. */
#pragma once

#include "overlay/checkout.h"
#include "overlay/stamp.h"

typedef enum EditFate {
	EDIT_COPY,
	EDIT_LINK,
	EDIT_STAMP_ONLY, /* the store has this very file already */
	EDIT_DROPPED, /* left for a later sync */
} EditFate;

typedef struct Edit {
	char *path;
	Stamp stamp; /* absent for a deletion */
	bool same_stamp; /* it is suspect only because its stored stamp is STAMP_RECENT */
	EditFate fate;
} Edit;

static inline bool edit_is_taken_in(const Edit *edit)
{
	return edit->fate == EDIT_COPY || edit->fate == EDIT_LINK;
}

typedef struct EditList {
	Edit *items; /* in path order; a deleted directory is followed by all that it held */
	size_t count;
	size_t capacity;
} EditList;

void edit_list_clear(EditList *edits);

/* Looks where @suspects say, and keeps the checkout's `repositories` true. What cannot be read counts as unchanged. */
int scan_checkout(const Stack *stack, Checkout *checkout, Suspects *suspects, const Caller *caller, EditList *edits,
		  Error *error);

/*
 * Copies a hostile tree into a directory of ours. No link is followed and no mount is entered. Devices, sockets, FIFOs
 * and set-id bits are left out.
 */
#pragma once

#include "src/base/error.h"
#include "src/base/strlist.h"

#define COPY_DEPTH_MAX 128

typedef struct TreeCopy {
	bool (*cancelled)(void *context);
	void *context;
	const char *sought; /* the end of a path; or NULL */
	StringList found; /* the regular files whose paths end so */
} TreeCopy;

/* All that @from holds goes into the empty directory @to. */
int tree_copy(TreeCopy *copy, int from, int to, Error *error);

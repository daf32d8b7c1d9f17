/*
 * A porter: a fork of the file agent that moves one file over a stream (src/base/file_stream.h), at the pace of its
 * client. It is one of the session's processes, so the session's limits hold for it, and it stops when they do.
 */
#pragma once

#include "src/base/strlist.h"

/* All is borrowed. These give -1 and errno if no porter has started. */

int porter_send(int stream, int file);

typedef struct Landing {
	int directory;
	const char *name;
	int mode; /* of the file that is replaced, or -1 */
	const StringList *made; /* the directories that were made for it, from the top down */
} Landing;

/* What has the name stays as it is until the new file is whole. If that never comes, `made` is removed again. */
int porter_receive(int stream, const Landing *landing);

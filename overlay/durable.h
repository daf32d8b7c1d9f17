/* Getting new files onto the disk, without waiting for other programs' writes where that can be helped. */
#pragma once

#include "src/base/strlist.h"

/* Up to this many files are synced one by one. Past it, one sync of the file system is quicker, unless much waits. */
#define DURABLE_ONE_BY_ONE_MAX 256

/* Starts writing an open file out, so that the wait later is short; then closes it. Does nothing for -1. */
void durable_start(int *file);
/* Waits for the files and directories at @paths beneath @root. Links and missing paths are passed over. */
int durable_wait(int root, const StringList *paths);
/* Waits for all beneath @root, and for @root itself. */
int durable_wait_tree(int root);
/* The same for a tree whose hard links are among its own files, and so are as new as the rest. */
int durable_wait_copy(int root);

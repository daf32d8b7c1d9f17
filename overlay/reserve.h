/*
 * Blocks and inodes that are held until the disk is full, since it takes some of both to start, to save one's work
 * elsewhere, and to record that a session is to go. It is a directory of small files, given up a few at a time.
 */
#pragma once

#include <stdbool.h>

typedef enum ReserveUse {
	RESERVE_TO_GO_ON, /* may take only half, so that there is always a way out */
	RESERVE_TO_GET_OUT,
} ReserveUse;

/* Makes it whole again, if the disk has room to spare. */
void reserve_fill(const char *path);
/* After a failure with @errnum. True if some was given up, so that another try may succeed. */
bool reserve_draw(const char *path, ReserveUse use, int errnum);

/*
 * Brings the files, links and directories beneath one directory into another, over a byte stream. The receiver says
 * what it has, and the sender sends what differs. Each side takes the other, and both directories, for hostile.
 */
#pragma once

#include <time.h>

#include "src/base/error.h"

#define SATCHEL_ENTRIES_MAX 200000
#define SATCHEL_BYTES_MAX (4 * GIB)

/*
 * With @since NULL the receiver ends with the same files, and loses its others. Else it loses none, and unless it wants
 * all, gets only those that have changed here from then on.
 */
int satchel_send(int stream, int directory, const struct timespec *since, Error *error);
int satchel_receive(int stream, int directory, bool wants_all, Error *error);

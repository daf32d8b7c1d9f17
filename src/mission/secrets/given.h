/*
 * The secrets that a session's commands are handed. Its files may hold a value long after that was replaced or removed
 * in the store, so the session keeps each that it ever had, sealed, in order to go on hiding it.
 */
#pragma once

#include "src/supervisor/session.h"

#define GIVEN_MAX 64

/* Adds to @variables those of @names that are bound to no host, once the session's init knows all that it must hide. */
int given_hand_over(Request *request, Session *session, const StringList *names, StringList *variables, Error *error);
/* Warns of each file among @changes that holds one of the session's. */
void given_warn_of_files(Request *request, Session *session, const ChangeSet *changes);

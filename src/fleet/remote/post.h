/*
 * A post is the worker's end of a run's line. Its thread sends the logs and the ends of the commands that the owner
 * follows, and holds the connections that wait for the owner. It lasts as long as the run, whether or not it has a
 * line.
 */
#pragma once

#include "src/base/json.h"
#include "src/supervisor/session.h"

/* These two need the twin's lock. @line is taken over. Unless the run @lives, all that is left is to tell its ends. */
int post_take_line(Session *twin, const char *run, bool lives, int line, Error *error);
/* Has the twin listen on these ports, which are hostile. */
int post_open_inlets(Session *twin, const char *run, const Json *inlets, Error *error);

/* A twin that the owner has frozen is thawed when the line breaks. */
int post_note_frozen(const Session *twin, const char *run, bool frozen, Error *error);
/* Hands over the connection of a LINE_KNOCK, or gives -1. */
int post_take_knock(const Session *twin, const char *run, int64_t id);
/* Whether @port is an inlet. */
bool post_has_inlet(const Session *twin, const char *run, int64_t port);
/* For a call from inside a twin that cannot be passed on. Gives -1. */
int post_owner_is_away(Error *error);

/* What an owner does with a record, open or closed. mirror.h has the same for a session. */
#pragma once

#include "src/fleet/mirror/bond.h"

/* How often an exchange is tried while what it carries keeps changing. */
#define TRIES_MAX 3
/* In a record's directory: the depot of what has come home. */
#define RECORD_DEPOT "depot"

typedef enum Stillness {
	STILL_BY_ITSELF, /* the twin is frozen only if it has processes, and once most of its files are here */
	STILL_FROZEN, /* by the caller */
	STILL_STOPPED, /* its processes are ended first */
} Stillness;

int record_send(Record *record, const Caller *caller, Error *error);
int record_fetch(Record *record, Stillness stillness, Error *error);
/* For a hint, after one of those has failed with @error. */
const char *record_cure(const Error *error);
/* Its files with `.git`, were @sealed its sealed layers; without its upper directory unless @with_upper. */
Tree *record_view(const Record *record, const LayerList *sealed, bool with_upper, Error *error);

/* In a job: lets go of the twin that has @key, if that is due. */
void release_later(Sandbox *sandbox, const char *key);
/* The extension's step `gather`. */
int release_now(Sandbox *sandbox, int64_t workspace, Error *error);

int op_node_recover(Request *request, Error *error);

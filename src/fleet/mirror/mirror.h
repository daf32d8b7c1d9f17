/*
 * The files of a session that runs on another node. Its owner keeps the *record*, whose `terms.node` names the worker.
 * The worker keeps the *twin*: an ordinary session in a *mirror*, a sandbox with no checkout that stands for the
 * owner's and has the project at the same path. The owner begins every exchange, so a worker can only answer.
 */
#pragma once

#include "src/supervisor/session.h"

/* On the owner. Each needs the record's lock and not the stack's, and may be repeated after any failure. */

/*
 * Has the worker make the twin, not yet started, unless it is there; with the record's present files. @order, an
 * object or NULL, is for remote_twin_terms().
 */
int mirror_open(Request *request, Session *record, const Json *order, Error *error);
/* Whether mirror_open() has been done for it, and the twin not let go since. It asks no other node. */
bool mirror_has_twin(const Session *record);
/* Adds the member "twin" to the params of a call, for mirror_find_twin(). It needs no lock. */
void mirror_address(const Session *record, Json *params);

/*
 * Brings the twin's files home as the record's sealed layer, whole or not at all; after a mirror_send(), if one is
 * due. Unless the caller has @frozen the twin, it may do so itself for a moment. It does nothing without a twin.
 */
int mirror_fetch(Session *record, bool frozen, Error *error);
/* What its files take here. */
uint64_t mirror_disk_bytes(const Session *record);
/*
 * A descriptor for a mount of the record's files, to write through as with runtime_open_project(). Close it before
 * the next mirror_fetch().
 */
int mirror_open_project(Request *request, Session *record, Error *error);
/*
 * Makes in the twin, as ordinary edits, what has been changed in the record since the two last agreed: call it before
 * anything runs there, and before a thaw. It costs a query and a listing if nothing has. A file that the twin has
 * changed meanwhile stays, and becomes a conflict; @caller, which may be NULL, is warned.
 */
int mirror_send(Session *record, const Caller *caller, Error *error);
/* Gives the twin the git objects that the checkout has gained since it was made. */
int mirror_send_objects(Session *record, Error *error);

/*
 * The record has been closed or deleted; it is locked. In a job, and again whenever the worker is back: stops the twin,
 * brings its last files home into a closed record, and only then deletes it. After `restore`, mirror_open() takes up a
 * twin that is still there, and else makes another.
 */
void mirror_release(Session *record);

/* On the worker. */

/*
 * The twin that @params name for the owner @node: a reference, not locked. ERROR_NOT_FOUND if it has none. One that was
 * closed here is opened again. The functions above take its lock for a while, so nobody may hold that between calls.
 */
Session *mirror_find_twin(Supervisor *supervisor, const char *node, const Json *params, Error *error);

/*
 * Gives the terms of a new twin, resolved and held to this node's settings, or refuses it. @request is one of our own
 * in the mirror, with its settings. @order is hostile. One that @is_hidden serves another session, as a check does, and
 * so is taken even by a node that is draining or full.
 */
int remote_twin_terms(Request *request, const char *node, const Json *order, bool is_hidden, Terms *terms,
		      Error *error);

/* How a session comes by its terms, how they change, and their record. */
#pragma once

#include "src/supervisor/session.h"

typedef struct TermsList {
	Terms *items;
	size_t count;
	size_t capacity;
} TermsList;

extern const char terms_schema[];

void terms_list_clear(TermsList *list);

/* The terms of a new session: the settings', the sandbox's image, then @asked; within the project's bounds. */
int session_terms_gather(const Request *request, const Terms *asked, Terms *terms, Error *error);
/* The same, resolved. */
int session_terms_choose(Request *request, const Terms *asked, Terms *terms, Error *error);
/*
 * Lays @asked on the terms of a session, which is locked, and stores them. What cannot change in a live session takes
 * a restart, and is refused while the session has processes.
 */
int session_terms_add(Request *request, Session *session, const Terms *asked, Error *error);
/* The same, with @next in place of its terms. */
int session_terms_replace(Request *request, Session *session, const Terms *next, Error *error);
/* Before a command: restarts the locked session, which is live, at a higher level if @scored now calls for one. */
int session_terms_meet(Request *request, Session *session, const Terms *scored, Error *error);
/* For a change that takes a restart: stops the locked session, which is live, unless it is paused or has processes. */
int session_stop_if_idle(Session *session, Error *error);
/* Stores @terms, which already hold in the locked session, and takes them over. */
int session_terms_adopt(Session *session, Terms *terms, Error *error);

int session_terms_save(const Stack *stack, int64_t workspace, const Terms *terms, Error *error);
int session_terms_load(const Stack *stack, int64_t workspace, Terms *terms, Error *error);
/* Appends those of each open session but the hidden ones. It takes no lock but the database's. */
int session_terms_list_open(const Stack *stack, TermsList *list, Error *error);

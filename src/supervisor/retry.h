/*
 * What the first call with an idempotency key got done before it was cut short. Each change writes its event in its own
 * transaction, so the event log knows.
 */
#pragma once

#include "src/supervisor/request.h"

/* Starts as { 0 }. */
typedef struct Deed {
	int64_t event;
	Revision revision;
	char *detail; /* may be NULL */
} Deed;

void deed_clear(Deed *deed);

/* 1 if this is a retry, and the call has left an event whose name matches @glob. @deed, if given, gets the first. */
int retry_find_deed(const Request *request, const char *glob, Deed *deed, Error *error);
/* The id of the command that the call started, or NULL. Fails if there was one whose record has gone. */
int retry_find_command(Request *request, char **id, Error *error);
/* 1 if, since the call's first event, a session named @name has been made, closed or restored. */
int retry_name_has_passed_on(const Request *request, const char *name, Error *error);

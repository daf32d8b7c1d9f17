/*
 * The shares of all sandboxes, in memory and in http/shares.json. Any thread may call these: their lock comes after all
 * others, and callers get copies. A share that has expired is as good as gone.
 */
#pragma once

#include "src/catalog/catalog.h"
#include "src/http/share/config.h"

#define SESSION_SHARES_MAX 16

#define SHARES_FILE "http/shares.json"

typedef struct Share {
	char id[16];
	char url[288];
	char listen[SHARE_LISTEN_MAX + 1];
	/* Neither a session's name nor its id is its own for ever. */
	char sandbox_id[64];
	int64_t session_id;
	int64_t session_created_ms;
	char session[SESSION_NAME_MAX + 1];
	int64_t port;
	bool guessable;
	bool keep_host;
	int64_t created_ms;
	int64_t expires_ms; /* or 0 */

	/* These are not stored. */
	bool served; /* a router has it */
	bool revoked; /* it is being removed, and must not be served again */
	unsigned failures; /* to serve it, in a row */
} Share;

typedef struct ShareList {
	Share *items;
	size_t count;
	size_t capacity;
} ShareList;

void share_list_clear(ShareList *list);
/* The first part of its URL's host. Allocated. */
char *share_name(const Share *share);

/* The file is read when it is first needed. */
void records_open(const Instance *instance);
void records_close(void);

/* The oldest first. With a @sandbox_id, only those of that session. */
int records_list(const char *sandbox_id, int64_t session_id, ShareList *list, Error *error);
/* Adds it, or replaces the one with its id. ERROR_EXISTS if another has its name. */
int records_put(const Share *share, Error *error);
void records_mark_revoked(const char *id);
/* It is gone from memory even if this fails. */
int records_remove(const char *id, Error *error);

/*
 * Takes over @offer, the connection that a router keeps while it serves the share; -1 counts as a failure. False if the
 * share was revoked meanwhile.
 */
bool records_note_offer(const char *id, int offer);

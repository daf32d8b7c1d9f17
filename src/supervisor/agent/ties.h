/*
 * What ties a session to the host's copy of its agent: the login files and the transcripts. They are noted in the
 * session's directory, so that any later supervisor can go on with them, whatever the settings say by then.
 */
#pragma once

#include "src/supervisor/agent/login.h"
#include "src/supervisor/agent/transcripts.h"

typedef struct Ties {
	int directory; /* the session's */
	int home;
	char *project;
	struct {
		Login *items;
		size_t count;
		size_t capacity;
	} logins;
	struct {
		Transcripts *items;
		size_t count;
		size_t capacity;
	} transcripts;
	uint64_t noted; /* a digest of the note on disk */
} Ties;

/* With none yet, if no agent has been started in the session. */
Ties *ties_load(const char *directory, const char *kept_home, const char *project, Error *error);
void ties_free(Ties *ties);
DEFINE_CLEANUP(Ties *, ties_free)

/* In the rest, what could not be done is added to @warnings. */

/* Gives the session the agent's settings, login and transcripts as they are on the host now. */
int ties_renew(Ties *ties, const Bearings *bearings, StringList *warnings, Error *error);
void ties_exchange_logins(Ties *ties, StringList *warnings);
/* That, and the transcripts go to the host. */
void ties_collect(Ties *ties, StringList *warnings);

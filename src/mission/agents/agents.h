/* How each agent's program is run unattended. Its profile says which way. */
#pragma once

#include "src/mission/agents/stream.h"
#include "src/mission/broker/broker.h"
#include "src/mission/record.h"
#include "src/supervisor/agent/profile.h"

/* An agent is told to start a line with this when it needs an answer. */
#define QUESTION_MARKER "QUESTION:"

/* One run of an agent's program. All is borrowed. */
typedef struct Turn {
	const Mission *mission;
	const Profile *profile;
	Session *session; /* locked, and started */
	const char *home; /* on the host. The session has written in it, and may be doing so */
	const char *program; /* on the session's node; NULL for a session that is here */
	const char *prompt;
	const char *conversation; /* to resume; or NULL */
	const char *model; /* or NULL */
	const Pass *pass;
	const char *briefing; /* for the agent's standing instructions */
} Turn;

/* Such an agent gets the pass, and none of the keys and hosts that its profile names. */
static inline bool agents_use_gateway(const Profile *profile)
{
	return profile->lines[PROFILE_PROTOCOLS].count > 0;
}

/* Whether the agent can run unattended with @model, which may be NULL. */
int agents_check(const Profile *profile, const char *model, Error *error);
/* Appends the names of the caller's variables that a mission with this agent needs to keep. */
void agents_name_variables(const Request *request, const Profile *profile, StringList *names);
/* Adds what a mission with this agent needs of the network, besides the gateway. */
int agents_add_terms(Request *request, const Profile *profile, Terms *terms, Error *error);
/* The provider that the caller's own variables name for this agent, if any. */
void agents_find_provider(const Request *request, const Profile *profile, OwnProvider *provider);
/*
 * Writes the agent's settings in its home, and gives its command line. @granted holds the variables that the call asked
 * for, as --env takes them, and gets the agent's.
 */
int agents_prepare(Request *request, const Turn *turn, StringList *argv, StringList *granted, Error *error);

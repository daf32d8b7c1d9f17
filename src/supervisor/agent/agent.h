/* Readies a session for a profile's agent, whoever is to run it. */
#pragma once

#include "src/supervisor/agent/profile.h"
#include "src/supervisor/session.h"

/* Adds the agent's hosts to @terms, which name it; unless they ask for no network, or the host's. */
int agent_add_network(Request *request, const Profile *profile, Terms *terms, Error *error);
/* Appends the program and the profile's arguments, for a session with @terms. ERROR_NOT_FOUND if it is not installed.
 */
int agent_command(const Request *request, const Profile *profile, const Terms *terms, StringList *argv, Error *error);
/* Allocated: a word of its `env`, in the form of --env. */
char *agent_variable(const Request *request, const char *word);
/* Appends all of its variables so. */
void agent_variables(const Request *request, const Profile *profile, StringList *granted);
/* Gives a locked, started session the agent's files. From then on its login and transcripts are brought back. */
int agent_move_in(Request *request, Session *session, const Profile *profile, Error *error);

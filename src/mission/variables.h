/* What a mission keeps of its caller's variables, to go on days later. Any may be a key, so all are kept encrypted. */
#pragma once

#include "src/mission/record.h"

/* Starts as { 0 }. */
typedef struct Variables {
	StringList caller; /* NAME=VALUE: the part of the caller's environment that the mission needs */
	StringList granted; /* as --env takes them */
} Variables;

void variables_clear(Variables *variables);
/* Chooses from the request, for an agent with @profile, or with NULL for none. */
int variables_seal(const Request *request, const Profile *profile, Buffer *sealed, Error *error);
int variables_read(Supervisor *supervisor, const Buffer *sealed, Variables *variables, Error *error);
/* The same for a mission's. */
int variables_unseal(Supervisor *supervisor, const Mission *mission, Variables *variables, Error *error);

/* The user's secrets, and whatever else must be stored encrypted. Any thread may call these. */
#pragma once

#include "overlay/verify/findings.h"
#include "src/mission/missions.h"
#include "src/supervisor/facility.h"

/* Starts as { 0 }. */
typedef struct Secret {
	char *name;
	char *value;
	StringList hosts; /* HOST[:PORT]. If it is bound to any, no session ever has it, and it goes to no other */
	int64_t set_ms;
} Secret;

/* Wipes the value. */
void secret_clear(Secret *secret);
/* ERROR_NOT_FOUND if there is none. */
int secret_load(Supervisor *supervisor, const char *name, Secret *secret, Error *error);

/* Under the same key, which is made on first use. Each appends. */
int secrets_seal(Supervisor *supervisor, const Buffer *text, Buffer *sealed, Error *error);
int secrets_unseal(Supervisor *supervisor, const Buffer *sealed, Buffer *text, Error *error);
/* Allocated, in base64: a key for @purpose alone, which may be handed to another process. */
char *secrets_derive_key(Supervisor *supervisor, const char *purpose, Error *error);

/* For `doctor --store`: the key is the one that they were stored with, and opens each. */
void secrets_examine(Supervisor *supervisor, Findings *findings);

/* --secret and --ssh-agent. */
extern const Facility secret_facility;

/*
 * The key under which all is sealed. It is read anew for each use. The store holds a fingerprint of it, so that a key
 * which is lost or changed is an error, and never the start of a second one.
 */
#pragma once

#include "runtime/runtime.h"
#include "src/mission/missions.h"
#include "src/mission/secrets/seal.h"

/* In the state directory, which no session sees. */
#define SECRETS_DIRECTORY "secrets"

/* The first call makes the store, and the key unless the user has provided one. */
int key_load(Supervisor *supervisor, Key *key, Error *error);
int key_check_settings(Supervisor *supervisor, const Settings *settings, Error *error);
/* Refuses a session of @sandbox with @terms that would see the key. @spec is NULL until it is planned. */
int key_check_unseen(const Sandbox *sandbox, const Settings *settings, const Terms *terms, const RuntimeSpec *spec,
		     Error *error);

/* As buffer_clear() and strlist_clear(), for what holds values. */
void wipe_buffer(Buffer *buffer);
void wipe_list(StringList *list);

/* Puts a private file in place, whole and on the disk. Unless it @replaces, one that is there is EEXIST. */
int write_private_file(const char *path, const Buffer *content, bool replaces);

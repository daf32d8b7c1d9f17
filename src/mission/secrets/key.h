/*
 * The key under which all is sealed. It is read anew for each use. The store holds a fingerprint of it, so that a key
 * which is lost or changed is an error, and never the start of a second one.
 */
#pragma once

#include <sodium.h>

#include "runtime/runtime.h"
#include "src/mission/missions.h"

/* In the state directory, which no session sees. */
#define SECRETS_DIRECTORY "secrets"

/* Starts as { 0 }. */
typedef struct Key {
	unsigned char bytes[crypto_aead_xchacha20poly1305_ietf_KEYBYTES];
} Key;

void key_clear(Key *key);
/* The first call makes the store, and the key unless the user has provided one. */
int key_load(Supervisor *supervisor, Key *key, Error *error);
/* Refuses a session of @sandbox with @terms that would see the key. @spec is NULL until it is planned. */
int key_check_unseen(const Sandbox *sandbox, const Settings *settings, const Terms *terms, const RuntimeSpec *spec,
		     Error *error);

/* Each appends. What was sealed opens only with the same @label, and unchanged. */
void key_seal(const Key *key, const char *label, const Buffer *text, Buffer *sealed);
bool key_unseal(const Key *key, const char *label, const Buffer *sealed, Buffer *text);

/* As buffer_clear() and strlist_clear(), for what holds values. */
void wipe_buffer(Buffer *buffer);
void wipe_list(StringList *list);

/* Puts a private file in place, whole and on the disk. Unless it @replaces, one that is there is EEXIST. */
int write_private_file(const char *path, const Buffer *content, bool replaces);

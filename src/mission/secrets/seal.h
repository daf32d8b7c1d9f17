/* Authenticated encryption, for the supervisor and the broker. */
#pragma once

#include <sodium.h>

#include "src/base/buffer.h"

/* Starts as { 0 }. */
typedef struct Key {
	unsigned char bytes[crypto_aead_xchacha20poly1305_ietf_KEYBYTES];
} Key;

void key_clear(Key *key);
/* One that tells nothing of @key, nor of those for other purposes. */
void key_derive(const Key *key, const char *purpose, Key *derived);

/* Each appends. What was sealed opens only with the same @label, and unchanged. */
void key_seal(const Key *key, const char *label, const Buffer *text, Buffer *sealed);
bool key_unseal(const Key *key, const char *label, const Buffer *sealed, Buffer *text);

/*
 * The digests that this node has computed, in fleet/digests.db, so that each file is read once. It is only a cache: a
 * failure reads as "not known", and what has not been asked for in a month is forgotten.
 */
#pragma once

#include "src/fleet/mirror/digest.h"

typedef struct Memo Memo;

/* The process has one, which the first call opens. NULL if it cannot be had, which all below accept. */
Memo *memo_open(const char *state_directory);
void memo_close(void);

/*
 * A key for the file or directory @name in @directory ("" for that itself), which no other will ever have, and which it
 * loses when it is written to. Unless it is @immutable, so does any other change of it. False if there is none yet,
 * since it has changed too lately for the next change to show.
 */
bool memo_key(int directory, const char *name, bool immutable, const char *purpose, Digest *key);
bool memo_find(Memo *memo, const Digest *key, Digest *digest);
/* What is noted may wait for memo_flush(). */
void memo_note(Memo *memo, const Digest *key, const Digest *digest);
void memo_flush(Memo *memo);

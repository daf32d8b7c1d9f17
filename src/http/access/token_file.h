/* The format of http/tokens.json: {"version": 1, "tokens": [...]}. A token is what `token ls` gives, and `sha256`. */
#pragma once

#include <sys/stat.h>

#include "src/base/json.h"

#define TOKEN_DIGEST_DIGITS 64

typedef struct TokenDigest {
	char text[TOKEN_DIGEST_DIGITS + 1];
} TokenDigest;

TokenDigest token_digest(const char *secret);
bool token_has_expired(const Json *token);

char *token_file_path(const char *state_directory);
/*
 * The array of tokens, empty if there is no file; or NULL and ERROR_SETTINGS. Even then, the file that was read is
 * left open in *@fd, with its *@status; without one, *@fd is -1.
 */
Json *token_file_read(const char *path, int *fd, struct stat *status, Error *error);
/* Replaces the file, whole and durably. */
int token_file_write(const char *path, const Json *tokens, Error *error);

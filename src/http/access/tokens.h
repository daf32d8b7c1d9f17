/*
 * The bearer tokens, in http/tokens.json. The file holds digests, and never a token itself. Only the supervisor writes
 * it. While it is damaged, or others could read it, no token is good. src/catalog/access.h says what `access` is.
 */
#pragma once

#include "src/catalog/access.h"

#define TOKENS_FILE "http/tokens.json"
#define TOKENS_MAX 1000
/* How many tokens the supervisor's own parts may hold under one name. */
#define TOKENS_PASSING_MAX 16

/* A reader, which sees each change of the file at once for the price of a stat(). Any thread may use it. */
typedef struct Tokens Tokens;

/* Touches no file. */
Tokens *tokens_open(const char *state_directory);
void tokens_close(Tokens *tokens);

/*
 * The `access` of @secret, which is what follows "Bearer ". ERROR_FORBIDDEN if that is no token, or no longer one.
 * ERROR_SETTINGS if the file cannot be trusted: that message holds a path, so it is for the log and not for the caller.
 */
Json *tokens_authenticate(Tokens *tokens, const char *secret, Error *error);
/* The same for the token with this id, as for a URL that it had signed. */
Json *tokens_find(Tokens *tokens, const char *id, Error *error);
/* False once the token with this id was revoked or has expired. */
bool tokens_is_good(Tokens *tokens, const char *id);

/* The rest is for the supervisor. */

typedef struct TokenOrder {
	const char *name;
	const char *const *groups; /* ends with NULL */
	const char *tenant; /* may be NULL */
	int64_t ttl_ms; /* 0 for ever */
	/* As the console's: it may share its name with others of its kind, and the oldest of those make way for it. */
	bool passing;
} TokenOrder;

/*
 * These give what `token ls` says of a token: id, name, groups, tenant, created_ms and expires_ms. *@secret is
 * allocated; an answer carries it in the request's `told_once`, so that no record keeps it.
 */
Json *tokens_create(const char *state_directory, const TokenOrder *order, char **secret, Error *error);
/* An array, oldest first, without those that have expired. */
Json *tokens_list(const char *state_directory, Error *error);
/* Each of @names is an id or a name. If one matches no token, nothing is revoked. Gives an array of those that went. */
Json *tokens_revoke(const char *state_directory, const StringList *names, Error *error);

/* A token that has requests under way, and what they hold. All anonymous requests share one. */
#pragma once

#include "src/base/json.h"

typedef struct Bearer {
	char *token; /* its id; NULL for nobody */
	size_t exchanges;
	size_t trusted; /* those of them that are not dropped for others */
	size_t asks;
	size_t body_bytes;
	uint64_t checked; /* the turn of the loop in which it was last found good */
} Bearer;

void bearers_open(void);
void bearers_close(void);

/* The `access` of an Authorization header, which may be NULL. */
Json *bearer_authenticate(const char *authorization, Error *error);
/* Counts one more exchange. @access may be NULL. */
Bearer *bearer_join(const Json *access);
void bearer_leave(Bearer *bearer);
/* False once it was revoked or has expired. */
bool bearer_is_good(Bearer *bearer);
/* Counts @size more bytes of a body in memory, unless that would be too much for this token or for all. */
bool bearer_hold_bytes(Bearer *bearer, size_t size);
void bearer_release_bytes(Bearer *bearer, size_t size);

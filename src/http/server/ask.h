/* Calls of the supervisor that never block. Each has a connection of its own, and none is sent twice. */
#pragma once

#include "src/catalog/catalog.h"

/* In flight at once, and half of that for one token. One more fails as ERROR_UNAVAILABLE. */
#define ASKS_MAX 1024

typedef struct Ask Ask;

/* One of @result and @failure is NULL. They are freed afterwards, as is the Ask; members may be detached from them. */
typedef void AskDone(void *context, Json *result, Json *failure);

/* All is borrowed for the length of ask_start(). */
typedef struct Question {
	OperationId operation;
	const Json *params; /* may be NULL */
	const int *stream; /* a descriptor to go with the request, or NULL */
	AskDone *done; /* called once, from the loop and never from within ask_start() */
	void (*notify)(void *context, const char *method, const Json *params); /* may be NULL, and may drop the ask */
	void *context;
} Question;

/* On the server's own behalf: with all the user's authority, unless the params have `access`. See exchange_ask(). */
Ask *ask_start(const Question *question);
/* Hangs up, which cancels it. `done` is not called. @ask may be NULL. */
void ask_drop(Ask *ask);

/* The rest is for the server itself. */

/* The asks that one exchange has in flight. */
typedef struct AskOwner {
	Ask **items;
	size_t count;
	size_t capacity;
	size_t *share; /* counts them together with those of the same token */
} AskOwner;

/* With a @refusal, nothing is sent, and that is the failure. */
Ask *ask_start_for(AskOwner *owner, const Question *question, const Error *refusal);
void ask_owner_clear(AskOwner *owner);
size_t asks_mutating(void);

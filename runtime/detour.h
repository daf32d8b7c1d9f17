/*
 * A detour lets a runtime stand in for one that is elsewhere. Its own init stays empty, and gives it no more than a
 * network; what is asked about commands and files goes by the detour.
 */
#pragma once

#include "runtime/wire.h"

/* What `call` gives for a request that it leaves to init. */
#define DETOUR_NOT_TAKEN 1

typedef struct Detour {
	/* Gets each request first, REQUEST_FILE too. Its descriptors are only borrowed. */
	int (*call)(void *context, const Message *request, Message *answer, Error *error);
	/* As runtime_next_event(), which asks init if this has nothing. */
	int (*next_event)(void *context, CommandEnd *end);
	void (*release)(void *context);
} Detour;

/* Before any other thread knows of @runtime. */
void runtime_set_detour(Runtime *runtime, const Detour *detour, void *context);
/* NULL if it has none. */
void *runtime_detour_context(const Runtime *runtime);

/* For the far end of a detour: asks init as it is. It frees the request's body. */
int runtime_relay(Runtime *runtime, Message *request, Message *answer, Error *error);

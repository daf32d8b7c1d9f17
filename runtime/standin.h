/*
 * A stand-in lets a runtime take the place of one on another machine. Its own init stays empty, and gives it no more
 * than a network; what is asked about commands and files goes to the stand-in.
 */
#pragma once

#include "runtime/wire.h"

/* What `call` gives for a request that it leaves to init. */
#define STANDIN_NOT_TAKEN 1

typedef struct Standin {
	/* Gets each request first, REQUEST_FILE too. Its descriptors are only borrowed; its body may be changed. */
	int (*call)(void *context, Message *request, Message *answer, Error *error);
	/* As runtime_next_event(), which asks init if this has nothing. */
	int (*next_event)(void *context, CommandEnd *end);
	void (*release)(void *context);
} Standin;

/* Before any other thread knows of @runtime. */
void runtime_set_standin(Runtime *runtime, const Standin *standin, void *context);
/* NULL if it has none. */
void *runtime_standin_context(const Runtime *runtime);

/* For the far end of a stand-in: asks init as it is. It frees the request's body. */
int runtime_relay(Runtime *runtime, Message *request, Message *answer, Error *error);

/* One ephrun-post, which is started when it is first needed. It dies with the thread that started it. */
#pragma once

#include <sys/types.h>

#include "src/base/json.h"
#include "src/supervisor/supervisor.h"

/* Starts as { 0 }. */
typedef struct Poster {
	pid_t pid;
	int socket; /* if it has a pid */
} Poster;

/* Gives the answer to @order; see protocol.h. ERROR_CANCELLED as soon as the descriptor @stop is readable. */
Json *poster_call(Poster *poster, const Supervisor *supervisor, const Json *order, int stop, Error *error);
void poster_end(Poster *poster);

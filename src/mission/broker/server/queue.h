/*
 * Deferred requests: those that wait, in the books too, until a provider is no longer rate-limited. One is known by its
 * mission, path and body, so that a repeat joins it, or takes the answer that came while nobody waited.
 */
#pragma once

#include "src/mission/broker/server/call.h"

/* True if @call is such a repeat; @exchange is then seen to. */
bool queue_recognize(const Call *call, Exchange *exchange);
/* Takes over a call that is OUTCOME_LIMITED, and its exchange. False if it cannot. */
bool queue_add(Call *call);
/* Takes up what an earlier broker left of this client's mission. What waits for it is from now on under its order. */
int queue_load(Client *client, Error *error);
int queue_revoke(const char *mission, Error *error);

/* A LoopTask. */
int64_t queue_tend(void);
/* Leaves them to the next broker. */
void queue_close(void);

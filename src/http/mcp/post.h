/*
 * One message over HTTP, from its arrival to its answer. Each has an McpServer of its own, so the ids of different
 * clients never meet, and a token's rights are those that it has at that moment.
 */
#pragma once

#include "src/http/mcp/envelope.h"

#define POSTS_MAX 512
#define POSTS_PER_TOKEN_MAX 128

/* How many tool calls are in flight. */
extern int64_t post_count;

/*
 * Has @message served, which is the exchange's body as parsed, or NULL if that is no JSON. @sets is as McpOptions has
 * it, and @sandbox may be NULL. Takes over the exchange.
 */
void post_start(Exchange *exchange, const Envelope *envelope, const Json *message, const char *sets,
		const char *sandbox);
/* Cancels the call with this @id in that session of that token, or with NULL all that the session has. */
void posts_cancel(const char *token, const char *session, const Json *id);
/* At exit. */
void posts_clear(void);

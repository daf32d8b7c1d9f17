/* What the streamable HTTP transport asks of the headers around one message. */
#pragma once

#include "src/http/server/exchange.h"

#define SESSION_HEADER "Mcp-Session-Id"

typedef struct Envelope {
	bool takes_json;
	bool takes_events;
	bool stateless; /* of a revision with no handshake */
	const char *session; /* borrowed; NULL if it has none, or is stateless */
} Envelope;

/* Of the type of the body, and of what the client accepts. False if the exchange has been refused. */
bool envelope_read_types(Exchange *exchange, Envelope *envelope);
/* Of the revision, and the headers that repeat the body. @message is NULL for DELETE. False in the same way. */
bool envelope_read(Exchange *exchange, const Json *message, Envelope *envelope);
/* The status with which @answer goes out. */
unsigned envelope_status(const Envelope *envelope, const Json *request, const Json *answer);
/* Ends the exchange with a JSON-RPC error, for @request, which may be NULL. Gives false. */
_printf_(5, 6) bool envelope_refuse(Exchange *exchange, unsigned status, const Json *request, int code,
				    const char *format, ...);

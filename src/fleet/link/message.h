/*
 * The messages of a call: JSON objects, cut into packets. The caller sends its params. Back comes
 * {"result"} or {"error"}.
 */
#pragma once

#include "src/base/json.h"

/* Starts as { 0 }. */
typedef struct Departure {
	Buffer text;
	size_t sent;
} Departure;

/* ERROR_LIMIT if it is longer than @limit. */
int departure_begin(Departure *departure, const Json *message, size_t limit, Error *error);
void departure_clear(Departure *departure);
/* Sends what the socket takes without waiting. True once nothing is left, or nobody listens. */
bool departure_send(Departure *departure, int socket);

/*
 * Reads one packet into @text, without waiting. Once that completes a message, *@message is set. ERROR_UNAVAILABLE if
 * the call has broken.
 */
int arrival_read(Buffer *text, int socket, size_t limit, const char *node, Json **message, Error *error);

/* Reads what a server says. `ephrun` trusts its supervisor to keep to the catalog, so a stranger is held to it here. */
#pragma once

#include "src/catalog/catalog.h"

/* Whether @object has text, lists and objects wherever @fields declare them. A member may be missing, or null. */
bool answer_fits(const Field *fields, const Json *object);
bool answer_is_failure(const Json *object);

typedef enum LineKind {
	LINE_UNKNOWN, /* perhaps of a later version */
	LINE_CHANNEL,
	LINE_PACKET,
	LINE_CLOSED,
	LINE_NOTIFICATION,
	LINE_RESULT,
	LINE_FAILURE,
} LineKind;

/* One of a command's stream; see protocol.h. Starts as { 0 }. */
typedef struct StreamLine {
	LineKind kind;
	Buffer bytes; /* the channel's id, the packet, or the notification's method */
	Json *body; /* the params, the result or the failure */
} StreamLine;

void stream_line_clear(StreamLine *line);
/* False if it is malformed. */
bool stream_line_read(const Operation *operation, const char *text, size_t size, StreamLine *line);

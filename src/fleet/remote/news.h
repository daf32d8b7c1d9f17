/* Reads what a worker sends on a line. All of it is hostile. */
#pragma once

#include "netns/gateway/blocked.h"
#include "runtime/log.h"
#include "src/base/json.h"
#include "src/fleet/remote/protocol.h"

/* Starts as { 0 }. */
typedef struct LineNews {
	LinePacket type;
	uint32_t number; /* of a command, or the id of a knock */
	LogPosition position;
	Reader records; /* within the packet; each is whole, and fits a command's stream */
	CommandEnd end; /* but for its time */
	Json *remarks; /* of an end: `warnings` and `blocked`, each a short list of strings */
	Blocked blocked; /* its time is how long ago it was */
	uint16_t port;
} LineNews;

extern const char *const limit_words[LIMIT_COUNT];

void line_news_clear(LineNews *news);
/* False if it is malformed. */
bool line_news_read(const char *packet, size_t size, LineNews *news);

/*
 * One client's stream. It is a place in a log and no queue: it takes events only while its client keeps up, from the
 * log's reader if that still has them, and else by calls of its own. So a slow client costs one buffer and loses
 * nothing.
 */
#pragma once

#include "src/http/events/page.h"
#include "src/http/server/exchange.h"

typedef struct StreamOrder {
	LogName log;
	Json *question; /* for its first page */
	StringList names;
	char *session; /* or NULL */
} StreamOrder;

void stream_order_clear(StreamOrder *order);
/* Takes over @exchange, and empties @order. */
void stream_open(Exchange *exchange, StreamOrder *order);

extern int64_t stream_count;
extern int64_t stream_events_sent;
extern int64_t stream_gaps;

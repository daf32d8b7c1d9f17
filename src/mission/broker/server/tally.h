/* What the gateway has to read in a provider's answer. */
#pragma once

#include "src/mission/broker/server/dialect.h"
#include "src/mission/broker/server/walk.h"

typedef enum Count {
	COUNT_INPUT,
	COUNT_CACHE_READ,
	COUNT_CACHE_WRITE,
	COUNT_OUTPUT,
	COUNT_THOUGHTS,
	COUNT_TOTAL,
	COUNT_KINDS,
} Count;

/* Reads an answer as it passes, be it events or plain JSON. Starts with the first three, and must not move. */
typedef struct Tally {
	Dialect dialect;
	void (*mark)(void *context, uint64_t mark);
	void *context;
	enum {
		TALLY_UNDECIDED,
		TALLY_JSON,
		TALLY_FIELD, /* at the start of a line of events */
		TALLY_DATA,
		TALLY_OTHER,
	} state;
	size_t matched; /* of "data:" */
	Walk walk;
	int64_t counts[COUNT_KINDS];
	int64_t step_counts[COUNT_KINDS]; /* summed over the steps that the provider took within this answer */
	bool failed; /* it reports an error, under a good status */
	bool final; /* the output's count is not one from along the way */
	uint64_t text_bytes;
	uint64_t last_mark;
} Tally;

void tally_feed(Tally *tally, const char *data, size_t size);
/* Reads what was held back, and frees all. The counts stay. */
void tally_end(Tally *tally);
/* So far. What the provider has not said is estimated, from the text and from the size of the request. */
Usage tally_usage(const Tally *tally, size_t request_size);

/* The seconds for which an error's @body says to wait, as Gemini's does in place of a header; or 0. */
int64_t complaint_read_delay(const Buffer *body);

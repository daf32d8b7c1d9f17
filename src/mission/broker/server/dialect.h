/* The four protocols of models: what the gateway has to read in their requests and answers, and how they word errors.
 */
#pragma once

#include "src/mission/broker/server/walk.h"

#define MODEL_NAME_MAX 200
#define ASKING_MARKS_MAX 16

typedef enum Dialect {
	DIALECT_CHAT,
	DIALECT_RESPONSES,
	DIALECT_ANTHROPIC,
	DIALECT_GEMINI,
	DIALECT_COUNT,
} Dialect;

/* As in the settings. */
const char *dialect_name(Dialect dialect);
void dialect_word_error(Dialect dialect, unsigned status, const char *message, Json *body);

/* What a request asks for. Starts as { 0 }. */
typedef struct Asking {
	char model[MODEL_NAME_MAX + 1];
	size_t model_start; /* where that is: in Gemini's path, or else in the body, from the end of its key */
	size_t model_end;
	size_t mark_count; /* pieces of reasoning state */
	uint64_t marks[ASKING_MARKS_MAX]; /* the last of their hashes, as a ring */
} Asking;

/* The request is hostile. Gives NULL, or why it is refused. */
const char *asking_read(Asking *asking, Dialect dialect, const char *path, const Buffer *body);
/* Appends @text, which is the path or the body as above, with another model. */
void asking_rename(const Asking *asking, Dialect dialect, const char *text, size_t size, const char *model,
		   Buffer *out);

typedef struct Usage {
	int64_t input; /* with the next two */
	int64_t cache_read;
	int64_t cache_write;
	int64_t output;
} Usage;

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
	bool final; /* the output's count is not one from along the way */
	uint64_t text_bytes;
	uint64_t last_mark;
} Tally;

void tally_feed(Tally *tally, const char *data, size_t size);
/* So far. What the provider has not said is estimated, from the text and from the size of the request. */
Usage tally_usage(const Tally *tally, size_t request_size);
void tally_clear(Tally *tally);

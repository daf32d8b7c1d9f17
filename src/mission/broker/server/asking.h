/* What the gateway has to read in a request for a model. */
#pragma once

#include "src/mission/broker/server/dialect.h"

#define MODEL_NAME_MAX 200
#define ASKING_STAND_INS_MAX 8
#define ASKING_MARKS_MAX 16
/* What an answer is taken to have at most, if the request sets no limit. */
#define USUAL_OUTPUT_MAX 128000

typedef char ModelName[MODEL_NAME_MAX + 1];

/* A stream of Chat Completions ends in a count of tokens only if the request says so. */
typedef enum Counting {
	COUNTING_COMES,
	COUNTING_UNASKED, /* it has no stream_options */
	COUNTING_DECLINED,
} Counting;

/* Starts as { 0 }. */
typedef struct Asking {
	ModelName model;
	size_t model_start; /* where that is: in Gemini's path, or else in the body, from the end of its key */
	size_t model_end;
	size_t stand_in_count; /* other models that it lets the provider use */
	ModelName stand_ins[ASKING_STAND_INS_MAX];
	int64_t output_max; /* tokens, in all of its choices together */
	Counting counting;
	size_t mark_count; /* pieces of reasoning state */
	uint64_t marks[ASKING_MARKS_MAX]; /* the last of their hashes, as a ring */
} Asking;

/* The request is hostile. Gives NULL, or why it is refused. */
const char *asking_read(Asking *asking, Dialect dialect, const char *path, const Buffer *body);
/* Appends @text, which is the path or the body as above, with @model. With @asks_count, the body gains that option. */
void asking_rewrite(const Asking *asking, Dialect dialect, const char *text, size_t size, const char *model,
		    bool asks_count, Buffer *out);

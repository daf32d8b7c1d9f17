/* Goes through JSON as it comes, without building it in memory: a small text can make a very large tree. */
#pragma once

#include "src/base/json.h"

#define WALK_DEPTH_MAX 256
#define PATHS(...) ((const char *const[]){ __VA_ARGS__, NULL })

typedef struct Walk Walk;
/* @type is JSON_NULL for a key, and JSON_REAL for any number. A boolean is told only if it is true. */
typedef void WalkVisit(Walk *walk, JsonType type, const char *text, size_t size);

/* Starts with the first three. */
struct Walk {
	WalkVisit *visit;
	void *context;
	bool several; /* values may follow each other */
	Buffer path; /* the keys that lead here, each after a dot: ".usage.input_tokens". Arrays add nothing */
	const char *key; /* the last of them, during a visit */
	size_t depth; /* arrays count too */
	bool failed;
	size_t unfinished; /* bytes that were parsed since the last visit */
	Buffer held;
	struct yajl_handle_t *parser;
	uint16_t starts[WALK_DEPTH_MAX]; /* the path's size where each level was entered */
};

/* What follows a long string may be visited late, at walk_end() if not before. */
void walk_feed(Walk *walk, const char *data, size_t size);
/* During a visit: where that key or value ends, in the part that is being fed. */
size_t walk_offset(const Walk *walk);
/* Whether all of it was JSON. It frees what the walk holds, which can then start again. */
bool walk_end(Walk *walk);

/* NULL ends the @list, as PATHS() makes it. */
bool is_among(const char *text, const char *const *list);

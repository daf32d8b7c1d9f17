/* What a driver has answered, checked. Its texts may come from a guest, and are made safe to show. */
#pragma once

#include "src/base/json.h"

/* Gives the `result`, an object; or fails with the driver's `error`, or with what is wrong with the answer. */
Json *answer_read(const Buffer *output, Error *error);
/* Gives {name, version, tiers, actions, features}, and nothing else. */
Json *answer_probe(const Json *result, Error *error);

typedef struct Execution {
	int exit_code; /* from 0 to 255 */
	Buffer output;
	Buffer errors;
	bool truncated;
} Execution;

void execution_clear(Execution *execution);
int answer_exec(const Json *result, Execution *execution, Error *error);
/* The end of @text, or with @start its start, on one line. Allocated. */
char *answer_excerpt(const char *text, bool start);

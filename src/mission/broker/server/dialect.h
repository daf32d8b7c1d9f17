/* The four protocols of models, and how they word errors. */
#pragma once

#include "src/base/json.h"

/* Of any one count, so that no sum or price can overflow. */
#define TOKENS_MAX INT64_C(100000000)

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

typedef struct Usage {
	int64_t input; /* with the next two */
	int64_t cache_read;
	int64_t cache_write;
	int64_t output;
} Usage;

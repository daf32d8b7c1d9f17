/* Keeps an answer short enough for a model to read: lists stop where the bytes run out, and say what they left out. */
#pragma once

#include "src/base/json.h"

/* For an answer's lists. With its other fields, it stays under 16 KB. */
#define BUDGET_BYTES 14000

/* Takes over @item, and appends it if its text fits in *@bytes_left. */
bool budget_append(Json *array, Json *item, size_t *bytes_left);
/* Sets `omitted` in @object, whose list @key would have held @total items. */
void budget_note_omitted(Json *object, const char *key, size_t total);
/* The start of @text, which a session chose, with control characters as escapes. */
Json *budget_excerpt(const char *text);

/* Reads TOML far enough to edit it: its tables and strings, and where each statement stands. */
#pragma once

#include "src/base/json.h"

#define TOML_KEY_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* A `[header]` or a `key = value`. It runs from the start of its first line to before its last line break. */
typedef struct TomlStatement {
	StringList path; /* from the root */
	bool header;
	size_t start;
	size_t end;
	size_t value_start;
	size_t value_end;
} TomlStatement;

typedef struct Toml {
	Json *root;
	TomlStatement *items;
	size_t count;
	size_t capacity;
} Toml;

int toml_parse(Toml *toml, const Buffer *content, Error *error);
void toml_clear(Toml *toml);

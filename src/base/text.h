/* Text for people: UTF-8, quoting, and amounts with units. */
#pragma once

#include <string.h>

#include "src/base/buffer.h"

static inline bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* The rest of @text after @prefix, or NULL. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* The length of the valid UTF-8 character at the start of @data, or 0. */
size_t utf8_decode(const char *data, size_t size, uint32_t *code_point);
static inline bool utf8_is_continuation(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Where to cut @text between characters: at @offset, or else at the nearest place before or after it. */
size_t utf8_cut_before(const char *text, size_t offset);
size_t utf8_cut_after(const char *text, size_t offset);

/* Appends @text with control characters and bytes that are not UTF-8 as C escapes: safe for a terminal. */
void text_append_escaped(Buffer *out, const char *text);
/* The same, between double quotes if anything had to be escaped, as git shows a path. */
void text_append_quoted(Buffer *out, const char *text);
/* Appends @word so that a shell reads it back as one word. */
void text_append_shell_word(Buffer *out, const char *word);

/* "90s", "1.5m", "250ms", "2h", "7d"; a bare number is seconds. Letter case and spaces do not matter. */
bool parse_duration(const char *text, int64_t *milliseconds);
/* "512", "64K", "2G", "1.5 GiB": powers of 1024. */
bool parse_size(const char *text, int64_t *bytes);
/* "2" is 2000, and "1.5" is 1500. */
bool parse_thousandths(const char *text, int64_t *thousandths);
/* yes, true, on or 1, and their opposites, in any letter case. */
bool parse_boolean(const char *text, bool *value);
/* Decimal digits, with an optional '-', and nothing else. */
bool parse_integer(const char *text, int64_t *value);

typedef struct ShortText {
	char text[32];
} ShortText;

/* "1.5 GiB" */
ShortText format_size(uint64_t bytes);
/* In its largest whole unit: "3m". */
ShortText format_duration(int64_t milliseconds);

#define HASH_START UINT64_C(0xcbf29ce484222325)
/* FNV-1a. It tells honest inputs apart, and is no defence against chosen ones. */
uint64_t hash_bytes(uint64_t hash, const void *data, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);
/* @digits random hexadecimal digits, at most 31. */
ShortText random_hex(size_t digits);

/*
 * JSON values, read and written with yajl.
 *
 * In memory a string is any bytes, since file names are. In JSON text it is always valid UTF-8: a byte 0xNN that is
 * not part of a character travels as the private-use code point U+10FENN, and is read back as that byte.
 */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"
#include "src/base/strlist.h"

#define JSON_DEPTH_MAX 64

typedef enum JsonType {
	JSON_NULL,
	JSON_BOOLEAN,
	JSON_INTEGER,
	JSON_REAL,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT,
} JsonType;

typedef struct Json Json;
struct Json {
	JsonType type;
	char *key; /* as a member of an object */
	union {
		bool boolean;
		int64_t integer;
		double real;
		struct {
			char *string; /* ends in a NUL, and may hold more */
			size_t length;
		};
		struct {
			Json **items;
			size_t count;
			size_t capacity;
		};
	};
};

Json *json_new(JsonType type);
Json *json_new_integer(int64_t value);
/* NULL gives JSON's null. */
Json *json_new_string(const char *text);
Json *json_new_bytes(const char *data, size_t size);
Json *json_new_strings(const StringList *list);
Json *json_copy(const Json *json);
void json_free(Json *json);
DEFINE_CLEANUP(Json *, json_free)
#define _cleanup_json_ _cleanup_(json_freep)

/* These two take over @value and return it. Setting a key again replaces its value. */
Json *json_append(Json *array, Json *value);
Json *json_set(Json *object, const char *key, Json *value);
void json_set_string(Json *object, const char *key, const char *text);
void json_set_integer(Json *object, const char *key, int64_t value);
void json_set_boolean(Json *object, const char *key, bool value);
/* Sets in @object a copy of each member of @other, which may be NULL. */
void json_set_all(Json *object, const Json *other);
/* Takes the member out of @object and hands it over; NULL if there is none. */
Json *json_detach(Json *object, const char *key);

/* The getters accept NULL for @object. A member that is missing or of another type reads as NULL, 0 or false. */
Json *json_get(const Json *object, const char *key);
const char *json_get_string(const Json *object, const char *key);
int64_t json_get_integer(const Json *object, const char *key);
bool json_get_boolean(const Json *object, const char *key);
void json_get_strings(const Json *object, const char *key, StringList *list);
/* Items of an array or members of an object; 0 for anything else. */
size_t json_count(const Json *json);
/* NULL past the end. */
Json *json_at(const Json *json, size_t index);

#define JSON_FOREACH(item, json)                                                   \
	for (const Json *item##_in = (json), *item = item##_in; item; item = NULL) \
		for (size_t item##_index = 0; (item = json_at(item##_in, item##_index)); item##_index++)

/* Refuses, as ERROR_USAGE, bad syntax, bad UTF-8, a NUL in a key, and nesting past JSON_DEPTH_MAX. */
Json *json_parse(const char *text, size_t size, Error *error);
/* Appends @json on one line, with no newline. */
void json_write(Buffer *out, const Json *json);
/* How many bytes that would append. */
size_t json_written_size(const Json *json);

/* {"code", "message", "hint"}, and back. */
Json *json_from_error(const Error *error);
int json_to_error(const Json *json, Error *error);

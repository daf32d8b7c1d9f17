#include "src/mission/broker/server/walk.h"

#include <string.h>
#include <yajl/yajl_parse.h>

/* A longer key is none that we look for. */
#define KEY_MAX 64
#define LONG_STRING (64 * KIB)

static int visit(Walk *walk, JsonType type, const void *text, size_t size)
{
	const char *dot = strrchr(buffer_text(&walk->path), '.');

	walk->unfinished = 0;
	walk->key = dot ? dot + 1 : "";
	walk->visit(walk, type, text, size);
	return 1;
}

static int take_boolean(void *walk, int value)
{
	return !value || visit(walk, JSON_BOOLEAN, "", 0);
}

static int take_number(void *walk, const char *text, size_t size)
{
	return visit(walk, JSON_REAL, text, size);
}

static int take_string(void *walk, const unsigned char *text, size_t size)
{
	return visit(walk, JSON_STRING, text, size);
}

static int enter(void *context)
{
	Walk *walk = context;

	if (walk->depth == WALK_DEPTH_MAX)
		return 0;
	walk->starts[walk->depth++] = (uint16_t)walk->path.size;
	return 1;
}

static int take_key(void *context, const unsigned char *text, size_t size)
{
	Walk *walk = context;
	bool plain = size <= KEY_MAX && !memchr(text, '.', size) && !memchr(text, '\0', size);

	buffer_truncate(&walk->path, walk->starts[walk->depth - 1]);
	buffer_append_char(&walk->path, '.');
	buffer_append(&walk->path, plain ? (const char *)text : "?", plain ? size : 1);
	return visit(walk, JSON_NULL, text, size);
}

static int leave(void *context)
{
	Walk *walk = context;

	buffer_truncate(&walk->path, walk->starts[--walk->depth]);
	return 1;
}

static void parse(Walk *walk, const char *data, size_t size)
{
	static const yajl_callbacks callbacks = {
		.yajl_boolean = take_boolean,
		.yajl_number = take_number,
		.yajl_string = take_string,
		.yajl_start_map = enter,
		.yajl_map_key = take_key,
		.yajl_end_map = leave,
		.yajl_start_array = enter,
		.yajl_end_array = leave,
	};

	if (!walk->parser) {
		walk->parser = yajl_alloc(&callbacks, NULL, walk);
		if (!walk->parser)
			out_of_memory();
		yajl_config(walk->parser, yajl_dont_validate_strings, 1);
		yajl_config(walk->parser, yajl_allow_multiple_values, walk->several);
	}
	walk->unfinished += size;
	walk->failed = yajl_parse(walk->parser, (const unsigned char *)data, size) != yajl_status_ok;
}

static void parse_held(Walk *walk)
{
	if (walk->held.size > 0)
		parse(walk, walk->held.data, walk->held.size);
	buffer_clear(&walk->held);
}

/* With each part, yajl reads an unfinished string again from its start. Parts that double keep that linear. */
void walk_feed(Walk *walk, const char *data, size_t size)
{
	if (walk->failed)
		return;
	if (walk->unfinished < LONG_STRING) {
		parse(walk, data, size);
		return;
	}
	buffer_append(&walk->held, data, size);
	if (walk->held.size >= walk->unfinished)
		parse_held(walk);
}

size_t walk_offset(const Walk *walk)
{
	return yajl_get_bytes_consumed(walk->parser);
}

bool walk_end(Walk *walk)
{
	parse_held(walk);
	bool whole = walk->parser && !walk->failed && yajl_complete_parse(walk->parser) == yajl_status_ok;

	if (walk->parser)
		yajl_free(TAKE_POINTER(walk->parser));
	buffer_clear(&walk->path);
	walk->depth = 0;
	walk->unfinished = 0;
	walk->failed = false;
	return whole;
}

bool is_among(const char *text, const char *const *list)
{
	while (*list && strcmp(*list, text) != 0)
		list++;
	return *list;
}

/* JSON values to and from text. yajl's tree interface mishandles NULs, bad UTF-8 and depth, so this uses its callbacks.
 */
#include <math.h>
#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>

#include "src/base/json.h"
#include "src/base/text.h"

#define RAW_BYTE_BASE UINT32_C(0x10fe00)

static bool stands_for_raw_byte(uint32_t code_point)
{
	return code_point >= RAW_BYTE_BASE + 0x80 && code_point <= RAW_BYTE_BASE + 0xff;
}

static size_t ascii_prefix(const char *data, size_t size)
{
	size_t length = 0;

	while (length < size && (unsigned char)data[length] < 0x80)
		length++;
	return length;
}

/* Turns the stand-ins in a string back into bytes, in place. False if it is not UTF-8. */
static bool decode_raw_bytes(Json *json)
{
	size_t out = ascii_prefix(json->string, json->length);

	for (size_t in = out; in < json->length;) {
		uint32_t code_point;
		size_t length = utf8_decode(json->string + in, json->length - in, &code_point);

		if (length == 0)
			return false;
		if (stands_for_raw_byte(code_point)) {
			json->string[out++] = (char)(code_point - RAW_BYTE_BASE);
		} else {
			memmove(json->string + out, json->string + in, length);
			out += length;
		}
		in += length;
	}
	json->string[out] = '\0';
	json->length = out;
	return true;
}

static void encode_raw_bytes(Buffer *out, const char *data, size_t size)
{
	for (size_t at = 0; at < size;) {
		uint32_t code_point;
		size_t length = utf8_decode(data + at, size - at, &code_point);

		/* A real stand-in goes byte by byte too, or it would be read back as another name. */
		if (length == 0 || stands_for_raw_byte(code_point)) {
			unsigned char byte = (unsigned char)data[at++];
			const unsigned char encoded[] = { 0xf4, 0x8f, 0xb8 | byte >> 6, 0x80 | (byte & 0x3f) };
			buffer_append(out, encoded, sizeof(encoded));
		} else {
			buffer_append(out, data + at, length);
			at += length;
		}
	}
}

typedef struct Parser {
	Json *root;
	Json *open[JSON_DEPTH_MAX];
	size_t depth;
	char *key;
	const char *problem;
} Parser;

static int refuse(Parser *parser, const char *problem)
{
	parser->problem = problem;
	return 0;
}

static Json *add(Parser *parser, Json *value)
{
	value->key = TAKE_POINTER(parser->key);
	if (parser->depth == 0)
		parser->root = value;
	else
		json_append(parser->open[parser->depth - 1], value);
	return value;
}

static int on_null(void *parser)
{
	add(parser, json_new(JSON_NULL));
	return 1;
}

static int on_boolean(void *parser, int value)
{
	add(parser, json_new(JSON_BOOLEAN))->boolean = value;
	return 1;
}

static int on_number(void *parser, const char *digits, size_t length)
{
	_cleanup_free_ char *text = xstrndup(digits, length);
	int64_t integer;

	if (parse_integer(text, &integer)) {
		add(parser, json_new_integer(integer));
		return 1;
	}
	double real = strtod(text, NULL);
	if (!isfinite(real))
		return refuse(parser, "a number is out of range");
	add(parser, json_new(JSON_REAL))->real = real;
	return 1;
}

static int on_string(void *parser, const unsigned char *data, size_t size)
{
	Json *value = add(parser, json_new_bytes((const char *)data, size));

	return decode_raw_bytes(value) ? 1 : refuse(parser, "a string is not valid UTF-8");
}

static int on_key(void *context, const unsigned char *data, size_t size)
{
	_cleanup_json_ Json *key = json_new_bytes((const char *)data, size);
	Parser *parser = context;

	if (!decode_raw_bytes(key) || strlen(key->string) != key->length)
		return refuse(parser, "a key holds a NUL or is not valid UTF-8");
	replace_string(&parser->key, TAKE_POINTER(key->string));
	return 1;
}

static int open_container(Parser *parser, JsonType type)
{
	if (parser->depth == JSON_DEPTH_MAX)
		return refuse(parser, "values are nested more than 64 deep");
	Json *container = add(parser, json_new(type));
	parser->open[parser->depth++] = container;
	return 1;
}

static int on_object(void *parser)
{
	return open_container(parser, JSON_OBJECT);
}

static int on_array(void *parser)
{
	return open_container(parser, JSON_ARRAY);
}

static int on_end(void *parser)
{
	((Parser *)parser)->depth--;
	return 1;
}

static const yajl_callbacks callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_boolean,
	.yajl_number = on_number,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_key,
	.yajl_end_map = on_end,
	.yajl_start_array = on_array,
	.yajl_end_array = on_end,
};

static void *yajl_allocate(_unused_ void *context, size_t size)
{
	return xmalloc(size);
}

static void *yajl_reallocate(_unused_ void *context, void *pointer, size_t size)
{
	return xreallocarray(pointer, size, 1);
}

static void yajl_release(_unused_ void *context, void *pointer)
{
	free(pointer);
}

/* yajl does not check what its allocator returns. */
static yajl_alloc_funcs allocator = { yajl_allocate, yajl_reallocate, yajl_release, NULL };

Json *json_parse(const char *text, size_t size, Error *error)
{
	Parser parser = { 0 };
	yajl_handle handle = yajl_alloc(&callbacks, &allocator, &parser);

	if (yajl_parse(handle, (const unsigned char *)text, size) != yajl_status_ok ||
	    yajl_complete_parse(handle) != yajl_status_ok) {
		unsigned char *message = yajl_get_error(handle, 0, NULL, 0);
		const char *problem = parser.problem ? parser.problem : (const char *)message;

		error_set(error, ERROR_USAGE, "bad JSON: %.*s", (int)strcspn(problem, "\n"), problem);
		yajl_free_error(handle, message);
		json_free(TAKE_POINTER(parser.root));
	}
	free(parser.key);
	yajl_free(handle);
	return parser.root;
}

static void write_string(yajl_gen generator, const char *data, size_t size)
{
	_cleanup_(buffer_clear) Buffer encoded = { 0 };

	if (ascii_prefix(data, size) < size) {
		encode_raw_bytes(&encoded, data, size);
		data = encoded.data;
		size = encoded.size;
	}
	yajl_gen_string(generator, (const unsigned char *)data, size);
}

static void write_value(yajl_gen generator, const Json *json)
{
	switch (json->type) {
	case JSON_NULL:
		yajl_gen_null(generator);
		break;
	case JSON_BOOLEAN:
		yajl_gen_bool(generator, json->boolean);
		break;
	case JSON_INTEGER:
		yajl_gen_integer(generator, json->integer);
		break;
	case JSON_REAL:
		if (yajl_gen_double(generator, json->real) == yajl_gen_invalid_number)
			yajl_gen_null(generator);
		break;
	case JSON_STRING:
		write_string(generator, json->string, json->length);
		break;
	case JSON_ARRAY:
		yajl_gen_array_open(generator);
		JSON_FOREACH(item, json)
			write_value(generator, item);
		yajl_gen_array_close(generator);
		break;
	case JSON_OBJECT:
		yajl_gen_map_open(generator);
		JSON_FOREACH(member, json) {
			write_string(generator, member->key, strlen(member->key));
			write_value(generator, member);
		}
		yajl_gen_map_close(generator);
		break;
	}
}

static void on_output(void *out, const char *data, size_t size)
{
	buffer_append(out, data, size);
}

void json_write(Buffer *out, const Json *json)
{
	yajl_gen generator = yajl_gen_alloc(&allocator);

	yajl_gen_config(generator, yajl_gen_print_callback, on_output, out);
	write_value(generator, json);
	yajl_gen_free(generator);
}

size_t json_written_size(const Json *json)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_write(&text, json);
	return text.size;
}

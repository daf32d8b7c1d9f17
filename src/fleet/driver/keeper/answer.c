#include "src/fleet/driver/keeper/answer.h"

#include <ctype.h>

#include "src/base/base64.h"
#include "src/base/text.h"

#define EXCERPT_MAX 500
#define WORD_MAX 64
#define WORDS_MAX 32

char *answer_excerpt(const char *text, bool start)
{
	size_t length = strlen(text);
	Buffer shown = { 0 };

	while (length > 0 && isspace((unsigned char)text[length - 1]))
		length--;
	size_t skipped = start || length < EXCERPT_MAX ? 0 : length - EXCERPT_MAX;
	_cleanup_free_ char *part = xstrndup(text + skipped, MIN(length, EXCERPT_MAX));
	for (char *at = part; (at = strpbrk(at, "\r\n\t"));)
		*at = ' ';
	text_append_escaped(&shown, part);
	return buffer_take(&shown);
}

static const Json *member(const Json *object, const char *key, JsonType type)
{
	const Json *value = json_get(object, key);

	return value && value->type == type ? value : NULL;
}

static int lacks(const char *key, const char *form, Error *error)
{
	return error_set(error, ERROR_FAILED, "its answer needs '%s' as %s", key, form);
}

Json *answer_read(const Buffer *output, Error *error)
{
	_cleanup_json_ Json *answer = json_parse(buffer_text(output), output->size, error);

	if (!answer || answer->type != JSON_OBJECT) {
		_cleanup_free_ char *start = answer_excerpt(buffer_text(output), true);

		if (output->size == 0)
			error_set(error, ERROR_FAILED, "it gave no answer");
		else
			error_set(error, ERROR_FAILED, "its answer is no JSON object: %.100s", start);
	} else if (!member(answer, "success", JSON_BOOLEAN)) {
		lacks("success", "true or false", error);
	} else if (!json_get_boolean(answer, "success")) {
		_cleanup_free_ char *why = answer_excerpt(json_get_string(answer, "error") ?: "", true);

		error_set(error, ERROR_FAILED, "%s", *why ? why : "it gave no reason");
	} else if (!json_get(answer, "result") || member(answer, "result", JSON_NULL)) {
		return json_new(JSON_OBJECT);
	} else if (!member(answer, "result", JSON_OBJECT)) {
		lacks("result", "an object", error);
	} else {
		return json_detach(answer, "result");
	}
	return NULL;
}

static bool is_word(const Json *value)
{
	bool valid = value && value->type == JSON_STRING && value->length > 0 && value->length <= WORD_MAX;

	for (size_t i = 0; valid && i < value->length; i++)
		valid = value->string[i] >= ' ' && value->string[i] <= '~';
	return valid;
}

static bool are_words(const Json *list)
{
	bool valid = list && list->type == JSON_ARRAY && list->count <= WORDS_MAX;

	JSON_FOREACH(item, list)
		valid = valid && is_word(item);
	return valid;
}

Json *answer_probe(const Json *result, Error *error)
{
	static const char *const keys[] = { "name", "version", "tiers", "actions", "features" };
	enum {
		FIRST_LIST = 2,
		FIRST_OPTIONAL
	};
	_cleanup_json_ Json *none = json_new(JSON_ARRAY);
	_cleanup_json_ Json *facts = json_new(JSON_OBJECT);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const Json *value = json_get(result, keys[i]) ?: i >= FIRST_OPTIONAL ? none : NULL;
		bool is_list = i >= FIRST_LIST;

		if (is_list ? !are_words(value) : !is_word(value)) {
			lacks(keys[i], is_list ? "a list of short ASCII texts" : "a short ASCII text", error);
			return NULL;
		}
		json_set(facts, keys[i], json_copy(value));
	}
	return TAKE_POINTER(facts);
}

void execution_clear(Execution *execution)
{
	buffer_clear(&execution->output);
	buffer_clear(&execution->errors);
}

static int read_stream(const Json *result, const char *key, Buffer *bytes, Error *error)
{
	const Json *text = member(result, key, JSON_STRING);

	if (!text)
		return lacks(key, "a text", error);
	if (text_equal(json_get_string(result, "encoding"), "base64"))
		return base64_decode(bytes, text->string, text->length) ? 0 : lacks(key, "base64", error);
	buffer_append(bytes, text->string, text->length);
	return 0;
}

int answer_exec(const Json *result, Execution *execution, Error *error)
{
	const Json *code = member(result, "exit_code", JSON_INTEGER);

	if (!code)
		return lacks("exit_code", "an integer", error);
	if (!member(result, "truncated", JSON_BOOLEAN))
		return lacks("truncated", "true or false", error);
	/* No failure may wrap around to 0. */
	execution->exit_code = code->integer < 0 || code->integer > UINT8_MAX ? UINT8_MAX : (int)code->integer;
	execution->truncated = json_get_boolean(result, "truncated");
	return read_stream(result, "stdout", &execution->output, error) < 0
		       ? -1
		       : read_stream(result, "stderr", &execution->errors, error);
}

#include "src/http/server/target.h"

#include <ctype.h>

#include "src/base/text.h"

/* False for a broken escape, or a NUL. */
static bool decode(Buffer *out, const char *text, size_t length, bool in_query)
{
	for (size_t i = 0; i < length; i++) {
		char byte = text[i];

		if (byte == '%') {
			if (length - i < 3 || !isxdigit((unsigned char)text[i + 1]) ||
			    !isxdigit((unsigned char)text[i + 2]))
				return false;
			byte = (char)strtol((const char[]){ text[i + 1], text[i + 2], '\0' }, NULL, 16);
			i += 2;
		} else if (byte == '+' && in_query) {
			byte = ' ';
		}
		if (byte == '\0')
			return false;
		buffer_append_char(out, byte);
	}
	return true;
}

bool target_match(const char *pattern, const char *path, StringList *parameters)
{
	_cleanup_(strlist_clear) StringList found = { 0 };

	while (*pattern) {
		if (*pattern != '{') {
			if (*pattern++ != *path++)
				return false;
			continue;
		}
		_cleanup_(buffer_clear) Buffer parameter = { 0 };
		size_t name_length = strcspn(++pattern, ".}");
		bool takes_rest = pattern[name_length] == '.';
		size_t length = takes_rest ? strlen(path) : strcspn(path, "/");

		buffer_printf(&parameter, "%.*s=", (int)name_length, pattern);
		if ((length == 0 && !takes_rest) || !decode(&parameter, path, length, false))
			return false;
		strlist_take(&found, buffer_take(&parameter));
		pattern += strcspn(pattern, "}") + 1;
		path += length;
	}
	if (*path)
		return false;
	strlist_add_all(parameters, &found);
	return true;
}

int target_parse_query(const char *query, StringList *parameters, Error *error)
{
	for (size_t length; *(query += strspn(query, "&")); query += length) {
		_cleanup_(buffer_clear) Buffer parameter = { 0 };
		size_t name_length = strcspn(query, "=&");

		length = strcspn(query, "&");
		size_t value_at = MIN(name_length + 1, length);
		bool sound = decode(&parameter, query, name_length, true) && !strchr(buffer_text(&parameter), '=');
		buffer_append_char(&parameter, '=');
		if (!sound || !decode(&parameter, query + value_at, length - value_at, true)) {
			error_set(error, ERROR_USAGE, "the query is not encoded as a URL's must be, or holds a NUL");
			return error_hint(error, "write '%%' as %%25");
		}
		if (parameters->count == QUERY_PARAMETERS_MAX)
			return error_set(error, ERROR_USAGE, "a query may have %d parameters at most",
					 QUERY_PARAMETERS_MAX);
		strlist_take(parameters, buffer_take(&parameter));
	}
	return 0;
}

static Json *read_value(const Argument *argument, const char *text, Error *error)
{
	int64_t number = 0;
	bool truth = true;

	switch (argument->type) {
	case VALUE_BOOLEAN:
		if (*text && !parse_boolean(text, &truth))
			break;
		Json *json = json_new(JSON_BOOLEAN);
		json->boolean = truth;
		return json;
	case VALUE_INTEGER:
	case VALUE_DURATION:
	case VALUE_SIZE:
	case VALUE_THOUSANDTHS:
		if (!parse_integer(text, &number))
			break;
		return json_new_integer(number);
	case VALUE_OBJECT:
		return json_parse(text, strlen(text), error);
	default:
		return json_new_string(text);
	}
	error_set(error, ERROR_USAGE, "'%s' must be %s, not '%.100s'", argument->name,
		  argument->type == VALUE_BOOLEAN ? "true or false" : "a whole number", text);
	return NULL;
}

int target_set_typed(Json *object, const Argument *argument, const char *text, Error *error)
{
	Json *earlier = json_get(object, argument->name);

	if (earlier && (!argument->list || earlier->type != JSON_ARRAY))
		return error_set(error, ERROR_USAGE, "'%s' is given twice", argument->name);
	Json *value = read_value(argument, text, error);
	if (!value)
		return -1;
	if (argument->list)
		json_append(earlier ?: json_set(object, argument->name, json_new(JSON_ARRAY)), value);
	else
		json_set(object, argument->name, value);
	return 0;
}

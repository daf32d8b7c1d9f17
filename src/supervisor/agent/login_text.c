#include "src/supervisor/agent/login_text.h"

#include "src/base/text.h"

/* What stands between a name and its value; NULL for JSON. */
static const char *separator_of(const char *path)
{
	return text_ends_with(path, ".env") ? "=" : text_ends_with(path, ".yaml") ? ": " : NULL;
}

/* Gives the name, or NULL for a line of any other form, which is left as it is. */
static char *read_pair(const char *line, const char *separator, char **value)
{
	size_t length = strcspn(line, " \t#=:\r\n");
	const char *start = length > 0 ? text_after(line + length, separator) : NULL;

	if (!start)
		return NULL;
	size_t size = strcspn(start, "\r\n");
	bool quoted = size >= 2 && (*start == '"' || *start == '\'') && start[size - 1] == *start;
	*value = quoted ? xstrndup(start + 1, size - 2) : xstrndup(start, size);
	return xstrndup(line, length);
}

static const char *next_line(const char *line)
{
	line += strcspn(line, "\n");
	return line + (*line == '\n');
}

Json *login_text_read(const char *path, const Buffer *text, Error *error)
{
	const char *separator = separator_of(path);
	_cleanup_json_ Json *json =
		separator || text->size == 0 ? json_new(JSON_OBJECT) : json_parse(text->data, text->size, error);

	if (json && json->type != JSON_OBJECT) {
		error_set(error, ERROR_FAILED, "it is no JSON object");
		return NULL;
	}
	/* Writing it again would drop all that follows. */
	if (separator && strlen(buffer_text(text)) != text->size) {
		error_set(error, ERROR_FAILED, "it holds NUL bytes, as a file in UTF-16 does");
		return NULL;
	}
	for (const char *line = buffer_text(text); separator && *line; line = next_line(line)) {
		_cleanup_free_ char *value = NULL;
		_cleanup_free_ char *name = read_pair(line, separator, &value);

		if (name)
			json_set_string(json, name, value);
	}
	return TAKE_POINTER(json);
}

void login_text_write(const char *path, Buffer *text, const Json *wanted)
{
	const char *separator = separator_of(path);
	_cleanup_(buffer_clear) Buffer former = TAKE_STRUCT(*text);

	if (!separator) {
		json_write(text, wanted);
		buffer_append_char(text, '\n');
		return;
	}
	_cleanup_json_ Json *missing = json_copy(wanted);
	for (const char *line = buffer_text(&former); *line; line = next_line(line)) {
		_cleanup_free_ char *value = NULL;
		_cleanup_free_ char *name = read_pair(line, separator, &value);

		if (name && !text_equal(value, json_get_string(wanted, name)))
			continue;
		buffer_printf(text, "%.*s\n", (int)strcspn(line, "\n"), line);
		if (name)
			json_free(json_detach(missing, name));
	}
	JSON_FOREACH(member, missing)
		buffer_printf(text, "%s%s\"%s\"\n", member->key, separator, member->string);
}

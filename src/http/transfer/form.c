#include "src/http/transfer/form.h"

#include <limits.h>
#include <strings.h>

#include "src/base/memory.h"
#include "src/base/text.h"

#define BOUNDARY_MAX 70
#define BLANKS " \t"
#define HINT_FORM "send it as curl does with -F file=@PATH, or send the bytes alone with -T PATH"

void form_clear(Form *form)
{
	free(form->delimiter);
	free(form->file_name);
	buffer_clear(&form->held);
	*form = (Form){ 0 };
}

/* The rest of @text after blanks and @word, in any letter case; or NULL. */
static const char *after_word(const char *text, const char *word)
{
	text += strspn(text, BLANKS);
	return strncasecmp(text, word, strlen(word)) == 0 ? text + strlen(word) : NULL;
}

/* Appends the token or quoted string at @text to @value, and gives what follows it. */
static const char *read_value(const char *text, Buffer *value)
{
	if (*text != '"') {
		size_t length = strcspn(text, ";" BLANKS);

		buffer_append(value, text, length);
		return text + length;
	}
	for (text++; *text && *text != '"'; text++) {
		text += *text == '\\' && text[1];
		buffer_append_char(value, *text);
	}
	return text;
}

/* From a header's value, such as `form-data; name="file"`. @assignment ends in "=". */
static char *find_parameter(const char *text, const char *assignment)
{
	while ((text = strchr(text, ';'))) {
		_cleanup_(buffer_clear) Buffer value = { 0 };
		bool wanted = after_word(++text, assignment);

		text += strcspn(text, "=;");
		if (*text == '=')
			text = read_value(text + 1, &value);
		if (wanted)
			return buffer_take(&value);
	}
	return NULL;
}

static int malformed(const char *fault, Error *error)
{
	error_set(error, ERROR_USAGE, "the form %s", fault);
	return error_hint(error, HINT_FORM);
}

int form_begin(Form *form, const char *content_type, Error *error)
{
	const char *rest = content_type ? after_word(content_type, "multipart/form-data") : NULL;

	if (!rest || !strchr(";" BLANKS, *rest))
		return 0;
	_cleanup_free_ char *boundary = find_parameter(rest, "boundary=");
	if (!boundary || !*boundary || strlen(boundary) > BOUNDARY_MAX)
		return malformed("needs a boundary of 1 to 70 characters in its Content-Type", error);
	form->delimiter = xasprintf("\r\n--%s", boundary);
	/* The first boundary has no line before it. */
	buffer_append_text(&form->held, "\r\n");
	return 1;
}

/* These take from the start of @rest. They give 1 if there may be more to take, and 0 if they need more bytes. */

static int take_content(Form *form, Reader *rest, Buffer *file)
{
	size_t length = strlen(form->delimiter);
	const char *end = memmem(rest->data, rest->size, form->delimiter, length);
	size_t size = end ? (size_t)(end - rest->data) : rest->size - MIN(rest->size, length - 1);
	const char *content = reader_bytes(rest, end ? size + length : size);

	if (form->place == FORM_IN_FILE)
		buffer_append(file, content, size);
	if (end)
		form->place = FORM_AFTER_BOUNDARY;
	return end != NULL;
}

static char *take_line(Reader *rest)
{
	const char *end = memmem(rest->data, rest->size, "\r\n", 2);

	if (!end)
		return NULL;
	size_t length = (size_t)(end - rest->data);
	return xstrndup(reader_bytes(rest, length + 2), length);
}

static int take_boundary_end(Form *form, Reader *rest, Error *error)
{
	if (rest->size >= 2 && memcmp(rest->data, "--", 2) == 0) {
		form->place = FORM_AT_END;
		return 1;
	}
	_cleanup_free_ char *line = take_line(rest);
	if (!line)
		return 0;
	form->place = FORM_IN_HEADERS;
	form->part_is_file = false;
	return line[strspn(line, BLANKS)] ? malformed("has its boundary within a field", error) : 1;
}

/* Browsers and curl send a quote in a file's name as %22, and escape nothing else that a name should have. */
static char *restore_quotes(char *name)
{
	for (char *at = name; at && (at = strstr(at, "%22")); at++) {
		*at = '"';
		memmove(at + 1, at + 3, strlen(at + 3) + 1);
	}
	return name;
}

static int take_header(Form *form, Reader *rest, Error *error)
{
	_cleanup_free_ char *line = take_line(rest);

	if (!line)
		return 0;
	if (after_word(line, "Content-Disposition:")) {
		_cleanup_free_ char *name = find_parameter(line, "name=");

		form->part_is_file = text_equal(name, "file");
		if (form->part_is_file && !form->has_file)
			replace_string(&form->file_name, restore_quotes(find_parameter(line, "filename=")));
	}
	if (*line)
		return 1;
	if (form->part_is_file && form->has_file)
		return malformed("has two fields named 'file', and the URL is for one", error);
	form->has_file |= form->part_is_file;
	form->place = form->part_is_file ? FORM_IN_FILE : FORM_IN_OTHER;
	return 1;
}

static int take(Form *form, Reader *rest, Buffer *file, Error *error)
{
	switch (form->place) {
	case FORM_AFTER_BOUNDARY:
		return take_boundary_end(form, rest, error);
	case FORM_IN_HEADERS:
		return take_header(form, rest, error);
	case FORM_AT_END:
		reader_bytes(rest, rest->size);
		return 0;
	default:
		return take_content(form, rest, file);
	}
}

int form_feed(Form *form, const char *data, size_t size, Buffer *file, Error *error)
{
	size_t had = file->size;
	int result;

	buffer_append(&form->held, data, size);
	Reader rest = { .data = buffer_text(&form->held), .size = form->held.size };
	while ((result = take(form, &rest, file, error)) > 0)
		continue;
	form->overhead += form->held.size - rest.size - (file->size - had);
	buffer_consume(&form->held, form->held.size - rest.size);
	if (result < 0 || form->overhead + (form->place == FORM_IN_FILE ? 0 : rest.size) <= FORM_OVERHEAD_MAX)
		return result;
	error_set(error, ERROR_LIMIT, "the form holds more than %s besides the field 'file'",
		  format_size(FORM_OVERHEAD_MAX).text);
	return error_hint(error, HINT_FORM);
}

const char *form_file_name(const Form *form, Error *error)
{
	const char *name = form->file_name ?: "";

	for (const char *at = name; *at; at++)
		if (*at == '/' || *at == '\\')
			name = at + 1;
	if (*name && strlen(name) <= NAME_MAX && !text_equal(name, ".") && !text_equal(name, ".."))
		return name;
	malformed("gives its file no name that a file can have", error);
	return NULL;
}

int form_finish(const Form *form, Error *error)
{
	if (form->place != FORM_AT_END)
		return malformed("ends before its last boundary", error);
	return form->has_file ? 0 : malformed("has no field named 'file'", error);
}

/*
 * Edits TOML by whole lines. A line comes and goes with the line break before it, so a file that lacks a final one
 * stays so.
 */
#include "src/base/format/format.h"
#include "src/base/format/toml_parse.h"
#include "src/base/text.h"

static Json *toml_read(const Buffer *text, Error *error)
{
	_cleanup_(toml_clear) Toml toml = { 0 };

	return toml_parse(&toml, text, error) < 0 ? NULL : TAKE_POINTER(toml.root);
}

static size_t shared_keys(const TomlStatement *statement, const char *const *path)
{
	size_t count = 0;

	while (path[count] && text_equal(statement->path.items[count], path[count]))
		count++;
	return count;
}

static void write_key(Buffer *out, const char *key)
{
	if (*key && !key[strspn(key, TOML_KEY_CHARACTERS)])
		buffer_append_text(out, key);
	else
		format_quote(out, key);
}

static void write_value(Buffer *out, const Json *value)
{
	bool table = value->type == JSON_OBJECT;

	if (json_count(value) == 0) {
		json_write(out, value);
		return;
	}
	buffer_append_text(out, table ? "{ " : "[");
	for (size_t i = 0; i < value->count; i++) {
		if (i > 0)
			buffer_append_text(out, ", ");
		if (table) {
			write_key(out, value->items[i]->key);
			buffer_append_text(out, " = ");
		}
		write_value(out, value->items[i]);
	}
	buffer_append_text(out, table ? " }" : "]");
}

static void write_pair(Buffer *out, const char *newline, const char *key, const Json *value)
{
	buffer_append_text(out, newline);
	write_key(out, key);
	buffer_append_text(out, " = ");
	write_value(out, value);
}

static size_t before_line_break(const char *text, size_t at)
{
	if (at == 0 || text[at - 1] != '\n')
		return at;
	return at > 1 && text[at - 2] == '\r' ? at - 2 : at - 1;
}

static void append_table(Buffer *text, const char *const *path, const Json *table)
{
	_cleanup_(buffer_clear) Buffer added = { 0 };
	const char *newline = format_newline(text);
	size_t place = before_line_break(text->data, text->size);

	if (text->size > 0)
		buffer_printf(&added, "%s%s", newline, newline);
	for (size_t i = 0; path[i]; i++) {
		buffer_append_char(&added, i == 0 ? '[' : '.');
		write_key(&added, path[i]);
	}
	buffer_append_char(&added, ']');
	JSON_FOREACH(member, table)
		write_pair(&added, newline, member->key, member);
	if (text->size == 0)
		buffer_append_text(&added, newline);
	format_splice(text, place, place, added.data);
}

/* A header takes one empty line above it along. */
static void remove_statement(Buffer *text, const TomlStatement *statement)
{
	size_t start = before_line_break(text->data, statement->start);

	if (statement->header)
		start = before_line_break(text->data, start);
	format_splice(text, start, statement->end, "");
}

static int toml_set(Buffer *text, const char *const *path, const Json *value, Error *error)
{
	_cleanup_(toml_clear) Toml toml = { 0 };
	_cleanup_(buffer_clear) Buffer written = { 0 };
	const TomlStatement *parent = NULL;
	size_t depth = 0;

	while (path[depth])
		depth++;
	if (toml_parse(&toml, text, error) < 0)
		return -1;
	ARRAY_FOREACH(statement, &toml) {
		size_t shared = shared_keys(statement, path);

		if (shared < statement->path.count)
			continue;
		if (!statement->header && shared < depth)
			return error_set(error, ERROR_SETTINGS, "'%s' is an inline table, which setup does not edit",
					 path[shared - 1]);
		if (!statement->header && value) {
			write_value(&written, value);
			format_splice(text, statement->value_start, statement->value_end, written.data);
			return 0;
		}
		if (shared + 1 == depth)
			parent = statement;
	}

	/* From the end, so that the offsets of what is left to do hold. */
	bool as_table = value && value->type == JSON_OBJECT && (depth <= 2 || !parent);
	if (value && !as_table && !parent)
		return error_set(error, ERROR_SETTINGS, "'%s' has no table header to go under", path[depth - 1]);
	if (value && !as_table)
		write_pair(&written, format_newline(text), path[depth - 1], value);
	for (size_t i = toml.count; i-- > 0;) {
		const TomlStatement *statement = &toml.items[i];

		if (shared_keys(statement, path) == depth)
			remove_statement(text, statement);
		else if (statement == parent)
			format_splice(text, statement->end, statement->end, buffer_text(&written));
	}
	if (as_table)
		append_table(text, path, value);
	return 0;
}

const Format format_toml = { toml_read, toml_set };

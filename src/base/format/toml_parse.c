#include "src/base/format/toml_parse.h"

#include <ctype.h>

#include "src/base/text.h"

#define NUMBER_CHARACTERS "0123456789abcdefABCDEF_+-.:xoTtZz "

/* Each function reads at *@at, and on failure leaves it on the line at fault. */
static Json *parse_value(const char **at, size_t depth);

static bool take(const char **at, const char *word)
{
	const char *rest = text_after(*at, word);

	if (rest)
		*at = rest;
	return rest;
}

static void skip_blanks(const char **at)
{
	*at += strspn(*at, " \t");
}

static void skip_to_line_end(const char **at)
{
	skip_blanks(at);
	if (**at == '#')
		*at += strcspn(*at, "\r\n");
}

static bool take_newline(const char **at)
{
	return take(at, "\n") || take(at, "\r\n");
}

static void skip_empty_lines(const char **at)
{
	do
		skip_to_line_end(at);
	while (take_newline(at));
}

static bool parse_code_point(const char **at, size_t digits, Buffer *out)
{
	if (strspn(*at, "0123456789abcdefABCDEF") < digits)
		return false;
	_cleanup_free_ char *hex = xstrndup(*at, digits);
	unsigned long point = strtoul(hex, NULL, 16);
	static const unsigned char leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	*at += digits;
	buffer_append_char(out, (char)(leads[more] | point >> 6 * more));
	while (more-- > 0)
		buffer_append_char(out, (char)(0x80 | (point >> 6 * more & 0x3f)));
	return point <= 0x10ffff;
}

static bool parse_escape(const char **at, bool multiline, Buffer *out)
{
	static const char letters[] = "btnfre\"\\";
	static const char meanings[] = "\b\t\n\f\r\033\"\\";
	const char *letter = **at ? strchr(letters, **at) : NULL;

	if (letter) {
		buffer_append_char(out, meanings[letter - letters]);
		++*at;
		return true;
	}
	size_t digits = take(at, "x") ? 2 : take(at, "u") ? 4 : take(at, "U") ? 8 : 0;
	if (digits > 0)
		return parse_code_point(at, digits, out);
	skip_blanks(at);
	if (!multiline || !take_newline(at))
		return false;
	*at += strspn(*at, " \t\r\n");
	return true;
}

static bool parse_string(const char **at, Buffer *out)
{
	const char quote[] = { **at, '\0' };
	bool multiline = strspn(*at, quote) >= 3;
	size_t width = multiline ? 3 : 1;

	*at += width;
	if (multiline)
		take_newline(at);
	while (**at && (multiline || **at != '\n')) {
		size_t run = strspn(*at, quote);

		/* One or two quotes may come just before the closing three. */
		if (multiline ? run == width : run > 0) {
			*at += width;
			return true;
		}
		if (*quote != '"' || !take(at, "\\"))
			buffer_append_char(out, *(*at)++);
		else if (!parse_escape(at, multiline, out))
			return false;
	}
	return false;
}

static bool parse_key(const char **at, StringList *path)
{
	do {
		_cleanup_(buffer_clear) Buffer part = { 0 };

		skip_blanks(at);
		size_t bare = strspn(*at, TOML_KEY_CHARACTERS);
		buffer_append(&part, *at, bare);
		*at += bare;
		if (bare == 0 && ((**at != '"' && **at != '\'') || !parse_string(at, &part)))
			return false;
		strlist_add(path, buffer_text(&part));
		skip_blanks(at);
	} while (path->count < JSON_DEPTH_MAX && take(at, "."));
	return true;
}

/* The table @count keys below @table, made if need be; NULL if a value is in the way. */
static Json *descend(Json *table, char *const *keys, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		Json *next = json_get(table, keys[i]);

		if (!next)
			next = json_set(table, keys[i], json_new(JSON_OBJECT));
		table = next->type == JSON_ARRAY ? json_at(next, next->count - 1) : next;
		if (!table || table->type != JSON_OBJECT)
			return NULL;
	}
	return table;
}

/* Adds the key's parts to @path, and points @value at the value's text. */
static bool parse_pair(const char **at, Json *table, size_t depth, StringList *path, const char **value)
{
	size_t known = path->count;

	if (!parse_key(at, path) || !take(at, "="))
		return false;
	const char *name = path->items[path->count - 1];
	table = descend(table, path->items + known, path->count - known - 1);
	if (!table || json_get(table, name))
		return false;
	skip_blanks(at);
	*value = *at;
	Json *parsed = parse_value(at, depth);
	return parsed && json_set(table, name, parsed);
}

static bool parse_item(const char **at, Json *collection, size_t depth)
{
	_cleanup_(strlist_clear) StringList path = { 0 };
	const char *value;

	if (collection->type == JSON_OBJECT)
		return parse_pair(at, collection, depth, &path, &value);
	Json *item = parse_value(at, depth);
	return item && json_append(collection, item);
}

static Json *parse_collection(const char **at, JsonType type, const char *close, size_t depth)
{
	_cleanup_json_ Json *collection = json_new(type);

	do {
		skip_empty_lines(at);
		if (**at == *close)
			break;
		if (depth == JSON_DEPTH_MAX || !parse_item(at, collection, depth + 1))
			return NULL;
		skip_empty_lines(at);
	} while (take(at, ","));
	return take(at, close) ? TAKE_POINTER(collection) : NULL;
}

static Json *parse_value(const char **at, size_t depth)
{
	_cleanup_(buffer_clear) Buffer string = { 0 };

	if (take(at, "["))
		return parse_collection(at, JSON_ARRAY, "]", depth);
	if (take(at, "{"))
		return parse_collection(at, JSON_OBJECT, "}", depth);
	if (**at == '"' || **at == '\'')
		return parse_string(at, &string) ? json_new_bytes(buffer_text(&string), string.size) : NULL;
	if (take(at, "true") || take(at, "false"))
		return json_new(JSON_NULL);
	*at += **at == '+' || **at == '-';
	if (isdigit((unsigned char)**at))
		*at += strspn(*at, NUMBER_CHARACTERS);
	else if (!take(at, "inf") && !take(at, "nan"))
		return NULL;
	return json_new(JSON_NULL);
}

static bool repeats_header(const Toml *toml, const StringList *path)
{
	for (size_t i = 0; i + 1 < toml->count; i++) {
		const StringList *other = &toml->items[i].path;
		size_t same = 0;

		while (same < MIN(other->count, path->count) && text_equal(other->items[same], path->items[same]))
			same++;
		if (toml->items[i].header && same == path->count && same == other->count)
			return true;
	}
	return false;
}

/* Gives the table that the statements after it fill. */
static Json *parse_header(const char **at, Toml *toml, StringList *path)
{
	bool array = take(at, "[");

	if (!parse_key(at, path) || !take(at, array ? "]]" : "]"))
		return NULL;
	if (!array) {
		/* Under an array of tables the same header comes once for each element. */
		Json *table = descend(toml->root, path->items, path->count);
		return json_count(table) > 0 && repeats_header(toml, path) ? NULL : table;
	}
	const char *name = path->items[path->count - 1];
	Json *parent = descend(toml->root, path->items, path->count - 1);
	if (!parent)
		return NULL;
	Json *list = json_get(parent, name);
	if (!list)
		list = json_set(parent, name, json_new(JSON_ARRAY));
	return list->type == JSON_ARRAY ? json_append(list, json_new(JSON_OBJECT)) : NULL;
}

static bool parse_statements(Toml *toml, const char *text, const char **at)
{
	StringList section = { 0 }; /* borrowed from the last header */
	Json *table = toml->root;

	do {
		const char *line = *at;
		const char *value = *at;

		skip_to_line_end(at);
		if (strchr("\r\n", **at))
			continue;
		TomlStatement *statement = ARRAY_PUSH(toml);
		statement->header = take(at, "[");
		if (statement->header) {
			table = parse_header(at, toml, &statement->path);
			if (!table)
				return false;
			section = statement->path;
		} else {
			strlist_add_all(&statement->path, &section);
			if (!parse_pair(at, table, 0, &statement->path, &value))
				return false;
		}
		statement->start = (size_t)(line - text);
		statement->value_start = (size_t)(value - text);
		statement->value_end = (size_t)(*at - text);
		skip_to_line_end(at);
		statement->end = (size_t)(*at - text);
	} while (take_newline(at));
	return true;
}

int toml_parse(Toml *toml, const Buffer *content, Error *error)
{
	const char *text = buffer_text(content);
	const char *at = text;
	size_t line = 1;

	*toml = (Toml){ .root = json_new(JSON_OBJECT) };
	if (parse_statements(toml, text, &at) && at == text + content->size)
		return 0;
	for (; text < at; text++)
		line += *text == '\n';
	return error_set(error, ERROR_SETTINGS, "line %zu is not valid TOML", line);
}

void toml_clear(Toml *toml)
{
	ARRAY_FOREACH(statement, toml)
		strlist_clear(&statement->path);
	free(toml->items);
	json_freep(&toml->root);
	*toml = (Toml){ 0 };
}

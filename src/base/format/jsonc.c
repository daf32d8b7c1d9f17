/*
 * Edits JSON with comments. Places are found in a copy of the text whose comments are spaces, so offsets hold for
 * both; and since yajl has checked that copy, walking it cannot fail.
 */
#include "src/base/format/format.h"
#include "src/base/text.h"

/* All that yajl takes for it, which is two more than JSON has. */
#define SPACE " \t\r\n\v\f"

/* Offsets of one `"key": value`. */
typedef struct Member {
	size_t key;
	size_t value;
	size_t end;
} Member;

typedef struct Editor {
	Buffer *text;
	char *bare; /* the text without comments */
	const char *newline; /* "" to stay on one line */
	char *step; /* one level of indentation */
} Editor;

static void editor_clear(Editor *editor)
{
	free(editor->bare);
	free(editor->step);
}

static size_t skip_space(const char *text, size_t at)
{
	return at + strspn(text + at, SPACE);
}

static size_t skip_space_back(const char *text, size_t at)
{
	while (at > 0 && strchr(SPACE, text[at - 1]))
		at--;
	return at;
}

static size_t skip_string(const char *text, size_t at)
{
	for (at++; text[at] && text[at] != '"'; at++)
		at += text[at] == '\\' && text[at + 1];
	return at + (text[at] == '"');
}

static size_t skip_value(const char *bare, size_t at)
{
	size_t depth = 0;

	if (!strchr("\"[{", bare[at]))
		return at + strcspn(bare + at, SPACE ",]}");
	do {
		depth += bare[at] == '[' || bare[at] == '{';
		depth -= bare[at] == ']' || bare[at] == '}';
		at = bare[at] == '"' ? skip_string(bare, at) : at + 1;
	} while (depth > 0);
	return at;
}

static char *without_comments(const Buffer *text)
{
	char *bare = xstrdup(buffer_text(text));

	for (size_t at = 0; bare[at];) {
		const char *close = text_after(bare + at, "/*") ? strstr(bare + at + 2, "*/") : NULL;
		size_t length = close ? (size_t)(close + 2 - (bare + at)) : 0;

		if (text_after(bare + at, "//"))
			length = strcspn(bare + at, "\r\n");
		memset(bare + at, ' ', length);
		at = bare[at] == '"' ? skip_string(bare, at) : at + 1;
	}
	return bare;
}

static void blank_trailing_commas(char *bare)
{
	for (size_t at = 0; bare[at]; at = bare[at] == '"' ? skip_string(bare, at) : at + 1) {
		if (bare[at] != ',')
			continue;
		size_t before = skip_space_back(bare, at);
		char next = bare[skip_space(bare, at + 1)];
		if ((next == ']' || next == '}') && before > 0 && !strchr("[{", bare[before - 1]))
			bare[at] = ' ';
	}
}

static bool escapes_surrogate(const char *text, const char *second_digits)
{
	return strncasecmp(text, "\\ud", 3) == 0 && text[3] && strchr(second_digits, text[3]) && strnlen(text, 6) == 6;
}

/* JavaScript writes half a surrogate pair where it cut a string inside a character, and reads it back. */
static void replace_lone_surrogates(char *bare)
{
	static const char high[] = "89abAB";
	static const char low[] = "cdefCDEF";

	for (char *at = bare; (at = strchr(at, '\\')) && at[1]; at += 2) {
		if (escapes_surrogate(at, high) && escapes_surrogate(at + 6, low))
			at += 6;
		else if (escapes_surrogate(at, high) || escapes_surrogate(at, low))
			memset(at + 2, 'f', 2);
	}
}

static Json *jsonc_read(const Buffer *text, Error *error)
{
	_cleanup_free_ char *bare = without_comments(text);

	if (strlen(bare) != text->size) {
		error_format(error, ERROR_SETTINGS, "it holds NUL bytes, as a file in UTF-16 does");
		return NULL;
	}
	if (format_is_blank(bare, text->size))
		return json_new(JSON_OBJECT);
	blank_trailing_commas(bare);
	replace_lone_surrogates(bare);
	_cleanup_json_ Json *root = json_parse(bare, strlen(bare), error);
	if (root && root->type != JSON_OBJECT) {
		error_format(error, ERROR_SETTINGS, "it is not a JSON object");
		return NULL;
	}
	return TAKE_POINTER(root);
}

/* Of a key that is repeated, the last counts. */
static bool find_member(const char *bare, size_t object, const char *key, Member *found)
{
	bool any = false;
	Error ignored;

	for (size_t at = skip_space(bare, object + 1); bare[at] == '"';) {
		size_t key_end = skip_string(bare, at);
		size_t value = skip_space(bare, skip_space(bare, key_end) + 1);
		size_t end = skip_value(bare, value);
		_cleanup_json_ Json *name = json_parse(bare + at, key_end - at, &ignored);

		if (name && text_equal(name->string, key)) {
			*found = (Member){ at, value, end };
			any = true;
		}
		at = end + strspn(bare + end, SPACE ",");
	}
	return any;
}

static void begin_line(const Editor *editor, Buffer *out, size_t depth)
{
	buffer_append_text(out, editor->newline);
	for (size_t i = 0; *editor->newline && i < depth; i++)
		buffer_append_text(out, editor->step);
}

static void write_value(const Editor *editor, Buffer *out, const Json *value, size_t depth)
{
	bool object = value->type == JSON_OBJECT;

	if (json_count(value) == 0) {
		json_write(out, value);
		return;
	}
	buffer_append_char(out, object ? '{' : '[');
	for (size_t i = 0; i < value->count; i++) {
		if (i > 0)
			buffer_append_text(out, object ? "," : ", ");
		if (object) {
			begin_line(editor, out, depth + 1);
			format_quote(out, value->items[i]->key);
			buffer_append_text(out, ": ");
		}
		write_value(editor, out, value->items[i], depth + 1);
	}
	if (object)
		begin_line(editor, out, depth);
	buffer_append_char(out, object ? '}' : ']');
}

/* After all else in @object, so that each comment stays beside what it speaks of. */
static void append_member(Editor *editor, size_t object, size_t depth, const char *key, const Json *value)
{
	_cleanup_(buffer_clear) Buffer added = { 0 };
	size_t close = skip_value(editor->bare, object) - 1;
	size_t last = skip_space_back(editor->bare, close);
	size_t place = skip_space_back(editor->text->data, close);
	bool empty = last == object + 1;
	bool trailing_comma = editor->bare[last - 1] == ',';
	bool one_line = !memchr(editor->text->data + object, '\n', close - object);

	if (one_line && !empty)
		editor->newline = "";
	begin_line(editor, &added, depth + 1);
	format_quote(&added, key);
	buffer_append_text(&added, ": ");
	write_value(editor, &added, value, depth + 1);
	if (trailing_comma)
		buffer_append_char(&added, ',');
	if (one_line && empty)
		begin_line(editor, &added, depth);
	format_splice(editor->text, place, place, added.data);
	if (!empty && !trailing_comma)
		format_splice(editor->text, last, last, ",");
}

static void remove_member(const Editor *editor, const Member *member)
{
	const char *text = editor->text->data;
	size_t after = skip_space(editor->bare, member->end);
	size_t before = skip_space_back(editor->bare, member->key);
	size_t start = skip_space_back(text, member->key);
	size_t rest = member->end + (text[member->end] == ',');

	/* The line break after a comment must stay if more follows on the member's line. */
	if (start != before && !strchr("\r\n", text[rest]))
		start = member->key;
	if (editor->bare[after] == ',')
		format_splice(editor->text, after, after + 1, "");
	format_splice(editor->text, start, member->end, "");
	if (editor->bare[after] != ',' && editor->bare[before - 1] == ',')
		format_splice(editor->text, before - 1, before, "");
}

/* An object goes with its last member, unless it holds a comment. */
static bool holds_only(const char *text, size_t object, const Member *member)
{
	return skip_space(text, object + 1) == member->key &&
	       text[member->end + strspn(text + member->end, SPACE ",")] == '}';
}

static void remove_path(const Editor *editor, size_t root, const char *const *path)
{
	Member member = { .value = root };
	Member outermost = { 0 };
	bool empties_root = true;

	for (; *path; path++) {
		size_t object = member.value;

		if (!find_member(editor->bare, object, *path, &member))
			return;
		bool alone = holds_only(editor->text->data, object, &member);
		if (!alone)
			outermost = member;
		empties_root &= alone;
	}
	if (empties_root)
		format_splice(editor->text, root, skip_value(editor->bare, root), "{}");
	else
		remove_member(editor, &outermost);
}

static Json *nested(const char *const *path, const Json *value)
{
	if (!*path)
		return json_copy(value);
	Json *object = json_new(JSON_OBJECT);
	json_set(object, *path, nested(path + 1, value));
	return object;
}

static void set_path(Editor *editor, size_t root, const char *const *path, const Json *value)
{
	_cleanup_(buffer_clear) Buffer written = { 0 };
	Member member = { .value = root };
	size_t depth = 0;

	for (; path[depth]; depth++) {
		size_t object = member.value;

		if (!find_member(editor->bare, object, path[depth], &member)) {
			_cleanup_json_ Json *rest = nested(path + depth + 1, value);
			append_member(editor, object, depth, path[depth], rest);
			return;
		}
	}
	write_value(editor, &written, value, depth);
	format_splice(editor->text, member.value, member.end, written.data);
}

/* As the first key is indented, if it begins a line. */
static char *indentation_step(const char *text, const char *bare, size_t root)
{
	size_t key = skip_space(bare, root + 1);
	size_t start = key;

	while (text[start - 1] == ' ' || text[start - 1] == '\t')
		start--;
	return bare[key] == '"' && text[start - 1] == '\n' ? xstrndup(text + start, key - start) : xstrdup("  ");
}

static int jsonc_set(Buffer *text, const char *const *path, const Json *value, Error *error _unused_)
{
	_cleanup_(editor_clear) Editor editor = { text, without_comments(text), format_newline(text), NULL };

	if (format_is_blank(editor.bare, text->size)) {
		if (!value)
			return 0;
		bool mid_line = text->size > 0 && text->data[text->size - 1] != '\n';
		buffer_printf(text, "%s{}%s", mid_line ? editor.newline : "", editor.newline);
		replace_string(&editor.bare, without_comments(text));
	}
	size_t root = skip_space(editor.bare, 0);
	editor.step = indentation_step(text->data, editor.bare, root);
	if (value)
		set_path(&editor, root, path, value);
	else
		remove_path(&editor, root, path);
	return 0;
}

const Format format_jsonc = { jsonc_read, jsonc_set };

#include "src/catalog/library_item.h"

#include "src/base/text.h"

#define NAME_LENGTH_MAX 64
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define DESCRIPTION_MAX 200
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const LibraryWords library_words[LIBRARY_KIND_COUNT] = {
	[LIBRARY_SKILL] = { "skill", "skills", "skill", "skills", "/" LIBRARY_SKILL_FILE },
	[LIBRARY_INSTRUCTIONS] = { "instructions", "instructions", "instructions", "instructions", ".md" },
	[LIBRARY_SERVER] = { "mcp-server", "mcp_servers", "mcp_server", "mcp", ".json" },
};

/* Agents take no other character in the name of a server. */
int library_check_name(const char *name, Error *error)
{
	if (strspn(name, ALPHANUMERIC) > 0 && !name[strspn(name, ALPHANUMERIC "-_")] && strlen(name) <= NAME_LENGTH_MAX)
		return 0;
	error_set(error, ERROR_USAGE, "'%.100s' cannot be a name in the library", name);
	return error_hint(error, "use up to %d letters, digits, '-' and '_', and begin with a letter or a digit",
			  NAME_LENGTH_MAX);
}

char *library_item_path(LibraryKind kind, const char *name)
{
	const LibraryWords *words = &library_words[kind];

	return xasprintf("%s/%s%s", words->directory, name, kind == LIBRARY_SKILL ? "" : words->suffix);
}

void library_drop_byte_order_mark(Buffer *text)
{
	if (text_after(buffer_text(text), BYTE_ORDER_MARK))
		buffer_consume(text, strlen(BYTE_ORDER_MARK));
}

static bool is_text(const Json *value)
{
	return value && value->type == JSON_STRING && strlen(value->string) == value->length;
}

static bool holds_texts(const Json *value, JsonType type)
{
	JSON_FOREACH(item, value)
		if (!is_text(item) || (type == JSON_OBJECT && (!*item->key || strchr(item->key, '='))))
			return false;
	return !value || value->type == type;
}

static int check_server(const Json *given, Error *error)
{
	const Json *command = json_get(given, "command");

	if (json_get(given, "url") || !text_equal(json_get_string(given, "type") ?: "stdio", "stdio"))
		error_set(error, ERROR_USAGE, "only a server that is started by a command runs inside a session");
	else if (!is_text(command) || !*command->string)
		error_set(error, ERROR_USAGE, "it has no 'command'");
	else if (!holds_texts(json_get(given, "args"), JSON_ARRAY))
		error_set(error, ERROR_USAGE, "'args' must be a list of strings");
	else if (!holds_texts(json_get(given, "env"), JSON_OBJECT))
		error_set(error, ERROR_USAGE, "'env' must be an object of variables, each with a string");
	else
		return 0;
	return error_hint(error,
			  "write one server, as {\"command\": \"npx\", \"args\": [\"-y\", \"NAME\"], \"env\": {}}");
}

Json *library_parse_server(const Buffer *text, Error *error)
{
	_cleanup_json_ Json *given = json_parse(buffer_text(text), text->size, error);

	if (!given || check_server(given, error) < 0)
		return NULL;
	Json *server = json_new(JSON_OBJECT);
	json_set(server, "command", json_detach(given, "command"));
	json_set(server, "args", json_detach(given, "args") ?: json_new(JSON_ARRAY));
	json_set(server, "env", json_detach(given, "env") ?: json_new(JSON_OBJECT));
	return server;
}

static char *first_line(const char *text, const char *skipped)
{
	text += strspn(text, skipped);
	size_t length = strcspn(text, "\r\n");

	if (length <= DESCRIPTION_MAX)
		return xstrndup(text, length);
	return xasprintf("%.*s...", (int)utf8_cut_before(text, DESCRIPTION_MAX), text);
}

/* Agents pass over a skill whose front matter lacks either key, and say nothing of it. */
static char *describe_skill(const char *text, Error *error)
{
	const char *start = text_after(text, "---");
	const char *end = start ? strstr(start, "\n---") : NULL;
	_cleanup_free_ char *matter = end ? xstrndup(start, (size_t)(end - start)) : xstrdup("");
	const char *description = strstr(matter, "\ndescription:");

	if (!description || !strstr(matter, "\nname:")) {
		error_set(error, ERROR_USAGE,
			  "its " LIBRARY_SKILL_FILE " does not begin with a name and a description");
		error_hint(error,
			   "put 'name: NAME' and 'description: WHEN TO USE IT' first, between two lines of '---'");
		return NULL;
	}
	char *line = first_line(strchr(description, ':') + 1, " \t\r\n>|-\"'");
	if (text_ends_with(line, "\"") || text_ends_with(line, "'"))
		line[strlen(line) - 1] = '\0';
	return line;
}

static char *describe_server(const Buffer *text, Error *error)
{
	_cleanup_json_ Json *server = library_parse_server(text, error);
	_cleanup_(buffer_clear) Buffer line = { 0 };

	if (!server)
		return NULL;
	/* Its arguments may hold a key, and models read this. */
	text_append_shell_word(&line, json_get_string(server, "command"));
	return first_line(buffer_text(&line), "");
}

char *library_describe(LibraryKind kind, const Buffer *text, Error *error)
{
	if (strlen(buffer_text(text)) < text->size) {
		error_set(error, ERROR_USAGE, "it is not text");
		return NULL;
	}
	if (kind == LIBRARY_SERVER)
		return describe_server(text, error);
	return kind == LIBRARY_SKILL ? describe_skill(buffer_text(text), error)
				     : first_line(buffer_text(text), "# \t\r\n");
}

#include "mcp/hints.h"

#include <ctype.h>

#include "src/base/text.h"

#define PROGRAM "ephrun "
#define FLAG_LETTERS "abcdefghijklmnopqrstuvwxyz-"

/* Commands that are no tools, and the operation whose tool does their job. */
static const struct {
	const char *command;
	OperationId operation;
	const char *first_argument;
} stand_ins[] = {
	{ "logs", OPERATION_COMMAND_READ, "command_session_id" },
	{ "wait", OPERATION_COMMAND_READ, "command_session_id" },
	{ "attach", OPERATION_COMMAND_WRITE, "command_session_id" },
};

static const Argument *find_flag(const Tool *tool, const char *flag)
{
	for (const Argument *argument = tool->arguments; argument->name; argument++)
		if (text_equal(argument->flag, flag))
			return argument;
	return NULL;
}

static const Argument *find_free_position(const Tool *tool, const Json *arguments)
{
	for (const Argument *argument = tool->arguments; argument->name; argument++)
		if (argument->form == FORM_WORD && (argument->list || !json_get(arguments, argument->name)))
			return argument;
	return NULL;
}

static void add_value(Json *arguments, const Argument *argument, const char *word)
{
	Json *list = json_get(arguments, argument->name);
	int64_t milliseconds;

	if (argument->type == VALUE_INTEGER && !argument->list && isdigit((unsigned char)*word))
		json_set_integer(arguments, argument->name, strtoll(word, NULL, 10));
	else if (argument->type == VALUE_DURATION && parse_duration(word, &milliseconds))
		json_set_integer(arguments, argument->name, milliseconds);
	else if (!argument->list)
		json_set_string(arguments, argument->name, word);
	else
		json_append(list ? list : json_set(arguments, argument->name, json_new(JSON_ARRAY)),
			    json_new_string(word));
}

/* False if @tool cannot do what @words, which end with NULL, ask for. */
static bool read_arguments(const Tool *tool, char *const *words, Json *arguments)
{
	for (; *words; words++) {
		const char *flag = text_after(*words, "--");

		if (flag && !*flag)
			continue;
		const Argument *argument = flag ? find_flag(tool, flag) : find_free_position(tool, arguments);
		if (!argument)
			return false;
		if (argument->type == VALUE_BOOLEAN) {
			json_set_boolean(arguments, argument->name, true);
			continue;
		}
		if (flag && !*++words)
			return false;
		add_value(arguments, argument, *words);
	}
	return true;
}

/* As a shell does, as far as text_append_shell_word() needs it. */
static void split_words(const char *text, StringList *words)
{
	_cleanup_(buffer_clear) Buffer word = { 0 };
	bool quoted = false;

	for (; *text; text++) {
		if (*text == '\'')
			quoted = !quoted;
		else if (*text == '\\' && !quoted && text[1])
			buffer_append_char(&word, *++text);
		else if (*text != ' ' || quoted)
			buffer_append_char(&word, *text);
		else if (word.size > 0)
			strlist_take(words, buffer_take(&word));
	}
	if (word.size > 0)
		strlist_take(words, buffer_take(&word));
}

/* The operation that the first of @words name, and in @used how many of them that takes. */
static const Operation *find_operation(const StringList *words, size_t *used)
{
	_cleanup_free_ char *pair = words->count > 1 ? xasprintf("%s.%s", words->items[0], words->items[1]) : NULL;
	const Operation *operation = pair ? catalog_find(pair) : NULL;

	*used = operation ? 2 : 1;
	return operation || words->count == 0 ? operation : catalog_find(words->items[0]);
}

static const Tool *read_call(const ToolSet *tools, const StringList *words, Json *arguments)
{
	size_t used;

	for (size_t i = 0; i < ARRAY_SIZE(stand_ins); i++) {
		if (!text_equal(stand_ins[i].command, words->items[0]))
			continue;
		if (words->count > 1)
			json_set_string(arguments, stand_ins[i].first_argument, words->items[1]);
		return toolset_get(tools, catalog_get(stand_ins[i].operation));
	}
	const Tool *tool = toolset_get(tools, find_operation(words, &used));
	return tool && read_arguments(tool, words->items + used, arguments) ? tool : NULL;
}

static void append_call(Buffer *out, const Tool *tool, const Json *arguments)
{
	if (text_ends_with(buffer_text(out), "run ")) {
		buffer_truncate(out, out->size - strlen("run "));
		buffer_append_text(out, "call ");
	}
	buffer_append_text(out, tool->operation->tool);
	if (arguments->count > 0) {
		buffer_append_char(out, ' ');
		json_write(out, arguments);
	}
}

/*
 * Advice gives a command between quotes, or after a colon and up to its end. Gives how much of @text was dealt with:
 * 0 if no command starts there.
 */
static size_t translate_command(const ToolSet *tools, const char *text, Buffer *out)
{
	_cleanup_(strlist_clear) StringList words = { 0 };
	_cleanup_json_ Json *arguments = NULL;
	bool quoted = *text == '\'';
	const char *start = text_after(text + quoted, PROGRAM);
	size_t used;

	if (!start || (!quoted && !text_ends_with(buffer_text(out), ": ")))
		return 0;
	const char *end = quoted ? strchr(start, '\'') : start + strlen(start);
	if (!end)
		return 0;
	_cleanup_free_ char *command = xstrndup(start, (size_t)(end - start));
	split_words(command, &words);
	if (words.count == 0 || !find_operation(&words, &used))
		return 0;

	size_t length = (size_t)(end - text) + quoted;
	arguments = json_new(JSON_OBJECT);
	const Tool *tool = read_call(tools, &words, arguments);
	if (tool)
		append_call(out, tool, arguments);
	else
		buffer_printf(out, "%.*s (a command for the user, outside any session)", (int)length, text);
	return length;
}

/* The same for a flag. */
static size_t translate_flag(const Tool *tool, const char *text, Buffer *out)
{
	const char *start = text_after(text, "--");

	if (!start || (out->size > 0 && !isspace((unsigned char)out->data[out->size - 1])))
		return 0;
	_cleanup_free_ char *flag = xstrndup(start, strspn(start, FLAG_LETTERS));
	const Argument *argument = find_flag(tool, flag);
	if (argument)
		buffer_printf(out, "%s%s", argument->name, argument->type == VALUE_BOOLEAN ? ": true" : "");
	else if (text_ends_with(buffer_text(out), "pass "))
		buffer_printf(out, "--%s (which only the user can, on the command line)", flag);
	else
		return 0;
	return strlen("--") + strlen(flag);
}

char *hint_for_model(const ToolSet *tools, const Tool *current, const char *text)
{
	_cleanup_(buffer_clear) Buffer out = { 0 };

	while (*text) {
		size_t length = translate_command(tools, text, &out);

		if (length == 0)
			length = translate_flag(current, text, &out);
		if (length == 0)
			buffer_append(&out, text, length = 1);
		text += length;
	}
	return buffer_take(&out);
}

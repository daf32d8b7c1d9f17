/* Parses the command line into an operation and its params, and words what is wrong with it in the user's terms. */
#include "src/cli/invocation.h"

#include "src/base/instance.h"
#include "src/base/text.h"
#include "src/cli/spelling.h"

typedef enum GlobalFlag {
	GLOBAL_DIRECTORY,
	GLOBAL_SANDBOX,
	GLOBAL_JSON,
	GLOBAL_COLOR,
	GLOBAL_NO_COLOR,
	GLOBAL_NO_PAGER,
	GLOBAL_HELP,
	GLOBAL_VERSION,
	GLOBAL_COUNT,
} GlobalFlag;

/* clang-format off */
const Argument global_flags[GLOBAL_COUNT + 1] = {
	[GLOBAL_DIRECTORY] = { "directory", VALUE_STRING, .letter = 'C', .placeholder = "DIR",
		.help = "Act as if started in DIR." },
	[GLOBAL_SANDBOX] = { "sandbox_id", VALUE_STRING, .flag = "sandbox", .placeholder = "ID",
		.help = "Act on this sandbox, not on that of the directory." },
	[GLOBAL_JSON] = { "json", VALUE_BOOLEAN, .flag = "json", .help = "Print the result or the failure as one JSON object." },
	[GLOBAL_COLOR] = { "color", VALUE_BOOLEAN, .flag = "color",
		.help = "Use colour; also --color=always, --color=never or --color=auto." },
	[GLOBAL_NO_COLOR] = { "no_color", VALUE_BOOLEAN, .flag = "no-color", .help = "The same as --color=never." },
	[GLOBAL_NO_PAGER] = { "no_pager", VALUE_BOOLEAN, .flag = "no-pager", .help = "Never start a pager." },
	[GLOBAL_HELP] = { "help", VALUE_BOOLEAN, .flag = "help", .letter = 'h', .help = "Show help." },
	[GLOBAL_VERSION] = { "version", VALUE_BOOLEAN, .flag = "version", .help = "Show ephrun's version." },
};
/* clang-format on */

typedef struct Parser {
	Invocation *invocation;
	char *const *words; /* those that are left */
	bool flags_ended;
	bool after_dashes;
	bool unknown_command;
	const Argument *lacks_value; /* a flag that came last */
} Parser;

/* The global flags and then the operation's arguments; NULL past the end. */
static const Argument *known_argument(const Parser *parser, size_t index)
{
	const Operation *operation = parser->invocation->operation;

	if (index < GLOBAL_COUNT)
		return &global_flags[index];
	return operation ? catalog_argument(operation, index - GLOBAL_COUNT) : NULL;
}

static const struct {
	bool (*parse)(const char *text, int64_t *value);
	const char *example;
} numbers[] = {
	[VALUE_INTEGER] = { parse_integer, "a whole number" },
	[VALUE_DURATION] = { parse_duration, "a time such as 90s, 5m or 2h" },
	[VALUE_SIZE] = { parse_size, "a size such as 512M or 2G" },
	[VALUE_THOUSANDTHS] = { parse_thousandths, "a number such as 2 or 1.5" },
};

static int store(Json *params, const Argument *argument, const char *text, Error *error)
{
	int64_t number = 0;
	Json *value;

	if (argument->type == VALUE_BOOLEAN) {
		json_set_boolean(params, argument->name, true);
		return 0;
	}
	if ((size_t)argument->type < ARRAY_SIZE(numbers) && numbers[argument->type].parse) {
		if (!numbers[argument->type].parse(text, &number))
			return error_set(error, ERROR_USAGE, "%s takes %s, not '%.100s'", spell_argument(argument).text,
					 numbers[argument->type].example, text);
		value = json_new_integer(number);
	} else {
		value = json_new_string(text);
	}

	if (!argument->list) {
		json_set(params, argument->name, value);
		return 0;
	}
	Json *list = json_get(params, argument->name);
	json_append(list ? list : json_set(params, argument->name, json_new(JSON_ARRAY)), value);
	return 0;
}

static int set_color(Invocation *invocation, const char *when, Error *error)
{
	static const char *const names[] = {
		[COLOR_AUTO] = "auto", [COLOR_ALWAYS] = "always", [COLOR_NEVER] = "never"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (text_equal(names[i], when)) {
			invocation->color = (ColorWhen)i;
			return 0;
		}
	}
	return error_set(error, ERROR_USAGE, "--color must be one of always, never, auto, not '%.100s'", when);
}

/* @index is as for known_argument(). @attached is a value that came in the same word, or NULL. */
static int take_flag(Parser *parser, size_t index, const char *typed, const char *attached, Error *error)
{
	const Argument *argument = known_argument(parser, index);
	Invocation *invocation = parser->invocation;
	const char *value = attached ? attached : "";

	if (argument->type == VALUE_BOOLEAN && attached && index != GLOBAL_COLOR)
		return error_set(error, ERROR_USAGE, "%s takes no value", typed);
	if (argument->type != VALUE_BOOLEAN && !attached && !argument->value_optional) {
		parser->lacks_value = *parser->words ? NULL : argument;
		if (!*parser->words || text_equal(*parser->words, "--"))
			return error_set(error, ERROR_USAGE, "%s needs a value: %s", typed, spell_value(argument).text);
		value = *parser->words++;
	}
	switch (index) {
	case GLOBAL_DIRECTORY:
		strlist_add(&invocation->directories, value);
		return 0;
	case GLOBAL_JSON:
		invocation->json = true;
		return 0;
	case GLOBAL_COLOR:
		return set_color(invocation, attached ? attached : "always", error);
	case GLOBAL_NO_COLOR:
		return set_color(invocation, "never", error);
	case GLOBAL_NO_PAGER:
		invocation->no_pager = true;
		return 0;
	case GLOBAL_HELP:
		invocation->action = ACTION_HELP;
		return 0;
	case GLOBAL_VERSION:
		invocation->action = ACTION_VERSION;
		return 0;
	default:
		return store(invocation->params, argument, value, error);
	}
}

static int refuse_flag(const Parser *parser, const char *typed, Error *error)
{
	_cleanup_(strlist_clear) StringList flags = { 0 };
	const Operation *operation = parser->invocation->operation;
	const Argument *argument;

	if (operation) {
		error_set(error, ERROR_USAGE, "%s has no flag '%.100s'", spell_command(operation).text, typed);
	} else {
		error_set(error, ERROR_USAGE, "unknown flag '%.100s'", typed);
		error_hint(error, "a command's own flags go after its name; see 'ephrun --help'");
	}
	for (size_t i = 0; (argument = known_argument(parser, i)); i++)
		if (argument->flag && !strlist_contains(&flags, spell_argument(argument).text))
			strlist_add(&flags, spell_argument(argument).text);
	suggest_nearest(typed, &flags, error);
	return -1;
}

static int take_long_flag(Parser *parser, const char *word, Error *error)
{
	const char *equals = strchr(word, '=');
	_cleanup_free_ char *typed = xstrndup(word, strcspn(word, "="));
	const Argument *argument;

	for (size_t i = 0; (argument = known_argument(parser, i)); i++)
		if (text_equal(argument->flag, typed + 2))
			return take_flag(parser, i, typed, equals ? equals + 1 : NULL, error);
	return refuse_flag(parser, typed, error);
}

static int take_letters(Parser *parser, const char *word, Error *error)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const char typed[] = { '-', *letter, '\0' };
		const Argument *argument;
		size_t index = 0;

		while ((argument = known_argument(parser, index)) && argument->letter != *letter)
			index++;
		if (!argument)
			return refuse_flag(parser, word, error);
		if (argument->type != VALUE_BOOLEAN)
			return take_flag(parser, index, typed, letter[1] ? letter + 1 : NULL, error);
		if (take_flag(parser, index, typed, NULL, error) < 0)
			return -1;
	}
	return 0;
}

static int take_command(Parser *parser, const char *word, Error *error)
{
	_cleanup_(strlist_clear) StringList commands = { 0 };
	Invocation *invocation = parser->invocation;
	const char *group = invocation->group;

	if (!group && text_equal(word, "help")) {
		invocation->action = ACTION_HELP;
		return 0;
	}
	_cleanup_free_ char *typed = group ? xasprintf("%s %s", group, word) : xstrdup(word);
	for (size_t i = 0; command_at(i); i++) {
		if (text_equal(spell_command(command_at(i)).text, typed)) {
			invocation->operation = command_at(i);
			return 0;
		}
	}
	if (!group && is_command_group(word)) {
		invocation->group = word;
		return 0;
	}

	parser->unknown_command = true;
	error_set(error, ERROR_USAGE, "'%.100s' is not a command", typed);
	strlist_add(&commands, "help");
	for (size_t i = 0; command_at(i); i++)
		strlist_add(&commands, spell_command(command_at(i)).text);
	suggest_nearest(typed, &commands, error);
	return -1;
}

/* The operation's argument that takes any number of words, or NULL. */
static const Argument *find_word_list(const Operation *operation)
{
	const Argument *argument;

	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++)
		if (argument->list && (argument->form == FORM_WORD || argument->form == FORM_COMMAND))
			break;
	return argument;
}

static const Argument *find_word_argument(const Parser *parser)
{
	const Invocation *invocation = parser->invocation;
	const Argument *list = find_word_list(invocation->operation);
	const Argument *argument;

	for (size_t i = 0; (argument = catalog_argument(invocation->operation, i)); i++) {
		if (argument->form != FORM_WORD || argument->list || json_get(invocation->params, argument->name))
			continue;
		/* "--" skips the words that can be left out. */
		if (!parser->after_dashes || !list || argument->required)
			return argument;
	}
	return list;
}

static int take_word(Parser *parser, const char *word, Error *error)
{
	const Operation *operation = parser->invocation->operation;

	if (!operation)
		return parser->unknown_command ? 0 : take_command(parser, word, error);
	const Argument *argument = find_word_argument(parser);
	if (!argument)
		return error_set(error, ERROR_USAGE, "'%.100s' is one argument too many for %s", word,
				 spell_command(operation).text);
	if (argument->type == VALUE_NAME && catalog_check_name(word, error) < 0) {
		if (!argument->required && find_word_list(operation))
			error_hint(error, "if it is a path, put '--' before it");
		return -1;
	}
	if (argument->form == FORM_COMMAND)
		parser->flags_ended = true;
	return store(parser->invocation->params, argument, word, error);
}

static int take_next(Parser *parser, Error *error)
{
	const char *word = *parser->words++;

	if (parser->flags_ended || word[0] != '-' || !word[1])
		return take_word(parser, word, error);
	if (word[1] != '-')
		return take_letters(parser, word, error);
	if (word[2])
		return take_long_flag(parser, word, error);
	parser->flags_ended = parser->after_dashes = true;
	return 0;
}

/* The command line's name for what starts @text in a message of the catalog, and the @length that it has there. */
static bool respell(const Operation *operation, const char *text, Spelling *spelling, size_t *length)
{
	const Argument *argument;

	for (size_t i = 0; *text == '\'' && (argument = catalog_argument(operation, i)); i++) {
		const char *rest = text_after(text + 1, argument->name);

		if (rest && *rest == '\'') {
			*spelling = spell_argument(argument);
			*length = (size_t)(rest + 1 - text);
			return true;
		}
	}
	return false;
}

/* The catalog speaks of 'remove' and 'paths', where the user typed --rm and a PATH. */
static int reword(const Operation *operation, Error *error)
{
	_cleanup_(buffer_clear) Buffer message = { 0 };
	const Error original = *error;
	const char *text = original.message;
	const char *rest = text_after(text, operation->name);

	if (rest) {
		buffer_append_text(&message, spell_command(operation).text);
		text = rest;
	}
	/* What follows "not" is the user's own value. */
	while (*text && !text_after(text, ", not '")) {
		Spelling spelling;
		size_t length = 1;

		if (respell(operation, text, &spelling, &length))
			buffer_append_text(&message, spelling.text);
		else
			buffer_append_char(&message, *text);
		text += length;
	}
	error_set(error, original.code, "%s%s", buffer_text(&message), text);
	return error_hint(error, "%s", original.hint);
}

static int check(const Invocation *invocation, Error *error)
{
	const Operation *operation = invocation->operation;

	if (!operation && invocation->group)
		return error_set(error, ERROR_USAGE, "%s needs a second word", invocation->group);
	if (!operation)
		return error_set(error, ERROR_USAGE, "no command was given");
	if (json_get(invocation->params, "sandbox_id") && !catalog_find_argument(operation, "sandbox_id"))
		return error_set(error, ERROR_USAGE, "%s has no flag '--sandbox'", spell_command(operation).text);
	const Argument *session = catalog_find_argument(operation, "session");
	if (session && session->form == FORM_WORD && !json_get(invocation->params, "session") &&
	    !json_get(invocation->params, "all") && instance_is_inside())
		json_set_string(invocation->params, "session", INSIDE_SELF);
	return catalog_check(operation, invocation->params, error) < 0 ? reword(operation, error) : 0;
}

static int point_to_help(const Invocation *invocation, Error *error)
{
	if (*error->hint)
		return -1;
	if (invocation->operation)
		return error_hint(error, "see 'ephrun %s --help'", spell_command(invocation->operation).text);
	if (invocation->group)
		return error_hint(error, "see 'ephrun %s --help'", invocation->group);
	return error_hint(error, "see 'ephrun --help'");
}

int invocation_parse(Invocation *invocation, char *const *words, Error *error)
{
	Parser parser = { .invocation = invocation, .words = words };
	bool failed = false;
	Error later;

	*invocation = (Invocation){ .params = json_new(JSON_OBJECT) };
	/* Goes on after a mistake, since a later --json says how to report it. */
	while (*parser.words)
		if (take_next(&parser, failed ? &later : error) < 0)
			failed = true;
	if (!failed && (invocation->action != ACTION_CALL || check(invocation, error) == 0))
		return 0;
	return point_to_help(invocation, error);
}

Expectation invocation_parse_partly(Invocation *invocation, char *const *words)
{
	Parser parser = { .invocation = invocation, .words = words };
	Error ignored;

	*invocation = (Invocation){ .params = json_new(JSON_OBJECT) };
	while (*parser.words)
		(void)take_next(&parser, &ignored);
	if (parser.lacks_value)
		return (Expectation){ .argument = parser.lacks_value };
	return (Expectation){
		.argument = invocation->operation ? find_word_argument(&parser) : NULL,
		.flags_allowed = !parser.flags_ended,
		.command_allowed = !invocation->operation && !parser.unknown_command,
	};
}

void invocation_clear(Invocation *invocation)
{
	json_free(invocation->params);
	strlist_clear(&invocation->directories);
	*invocation = (Invocation){ 0 };
}

char *invocation_program(const Invocation *invocation)
{
	const char *sandbox = json_get_string(invocation->params, "sandbox_id");
	Buffer program = { 0 };

	buffer_append_text(&program, "ephrun");
	ARRAY_FOREACH(directory, &invocation->directories) {
		buffer_append_text(&program, " -C ");
		text_append_shell_word(&program, *directory);
	}
	if (sandbox) {
		buffer_append_text(&program, " --sandbox ");
		text_append_shell_word(&program, sandbox);
	}
	return buffer_take(&program);
}

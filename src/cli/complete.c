/* Completes a command line from the catalog, and the names of sessions and the like from the supervisor. */
#include "src/cli/complete.h"

#include <unistd.h>

#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/spelling.h"
#include "src/client/call.h"

/* bash inserts a word as it is, so one that a shell would interpret is not offered. */
#define PLAIN_CHARACTERS SESSION_NAME_CHARACTERS ":/@+,"

typedef struct Completion {
	Invocation invocation;
	Buffer *out;
	const char *typed;
	int kept; /* bytes of `typed` that come before the value: "--flag=" */
} Completion;

/* Where the values of an argument are listed. The first row that fits holds. */
typedef struct Source {
	const char *argument;
	const char *only_in; /* the start of the operations' names; NULL for all */
	const char *operation;
	const char *list;
	const char *word;
	const char *meaning;
	const char *asks_for; /* a boolean argument of `operation` */
} Source;

#define LISTED(by, in, as, told) .operation = (by), .list = (in), .word = (as), .meaning = (told)
#define SESSIONS LISTED("ls", "sessions", "name", "state")
#define SANDBOXES LISTED("sandbox.ls", "sandboxes", "id", "checkout")
#define PROFILES LISTED("profiles", "profiles", "name", NULL)
#define PRESETS LISTED("presets", "presets", "name", "summary")
#define IMAGES LISTED("image.ls", "images", "name", NULL)
#define SECRETS LISTED("secret.ls", "secrets", "name", NULL)
#define WEBHOOKS LISTED("webhook.ls", "webhooks", "id", "url")

static const Source sources[] = {
	{ "session", "restore", SESSIONS, .asks_for = "closed" },
	{ "sessions", "restore", SESSIONS, .asks_for = "closed" },
	{ "session", NULL, SESSIONS },
	{ "sessions", NULL, SESSIONS },
	{ "other", NULL, SESSIONS },
	{ "command", "logs", SESSIONS },
	{ "command", "attach", SESSIONS },
	{ "command", "wait", SESSIONS },
	{ "command", "kill", SESSIONS },
	{ "sandbox_id", NULL, SANDBOXES },
	{ "id", "sandbox.", SANDBOXES },
	{ "mission_id", NULL, LISTED("mission.ls", "missions", "id", "status") },
	{ "slug", NULL, LISTED("project.ls", "projects", "slug", "title") },
	{ "agent", NULL, PROFILES },
	{ "profile", NULL, PROFILES },
	{ "allow", NULL, PRESETS },
	{ "rules", NULL, PRESETS },
	{ "preset", NULL, PRESETS },
	{ "image", NULL, IMAGES },
	{ "images", NULL, IMAGES },
	{ "secrets", NULL, SECRETS },
	{ "names", "secret.", SECRETS },
	{ "names", "token.", LISTED("token.ls", "tokens", "name", NULL) },
	{ "id", "webhook.", WEBHOOKS },
	{ "ids", "webhook.", WEBHOOKS },
	{ "shares", NULL, LISTED("share.ls", "shares", "id", "session") },
};

static void offer(const Completion *completion, const char *word, const char *meaning)
{
	if (!word || word[strspn(word, PLAIN_CHARACTERS)] || !text_after(word, completion->typed + completion->kept))
		return;
	const char *next_sentence = meaning ? strstr(meaning, ". ") : NULL;
	_cleanup_free_ char *brief =
		xstrndup(meaning ? meaning : "", next_sentence ? (size_t)(next_sentence - meaning) : SIZE_MAX);

	if (text_ends_with(brief, "."))
		brief[strlen(brief) - 1] = '\0';
	buffer_printf(completion->out, "%.*s%s\t", completion->kept, completion->typed, word);
	text_append_escaped(completion->out, brief);
	buffer_append_char(completion->out, '\n');
}

static void offer_commands(const Completion *completion)
{
	_cleanup_(strlist_clear) StringList groups = { 0 };
	const char *group = completion->invocation.group;

	for (size_t i = 0; command_at(i); i++) {
		const Operation *command = command_at(i);
		const char *dot = strchr(command->name, '.');
		_cleanup_free_ char *first = xstrndup(command->name, strcspn(command->name, "."));

		if (group) {
			if (is_in_command_group(command, group))
				offer(completion, dot + 1, command->summary);
		} else if (!strlist_contains(&groups, first)) {
			strlist_add(&groups, first);
			offer(completion, first, dot ? NULL : command->summary);
		}
	}
	if (!group && completion->invocation.action != ACTION_HELP)
		offer(completion, "help", "Describe a command");
}

static const Argument *argument_at(const Completion *completion, size_t index)
{
	const Operation *operation = completion->invocation.operation;

	for (const Argument *flag = global_flags; flag->name; flag++)
		if (index-- == 0)
			return flag;
	return operation ? catalog_argument(operation, index) : NULL;
}

static void offer_flags(const Completion *completion)
{
	const Operation *operation = completion->invocation.operation;
	_cleanup_(strlist_clear) StringList seen = { 0 };
	const Argument *argument;

	if (operation && !catalog_find_argument(operation, "sandbox_id"))
		strlist_add(&seen, "sandbox");
	for (size_t i = 0; (argument = argument_at(completion, i)); i++) {
		if (argument->form != FORM_FLAG || !argument->flag || strlist_contains(&seen, argument->flag))
			continue;
		strlist_add(&seen, argument->flag);
		offer(completion, spell_argument(argument).text, argument->help);
	}
}

static void offer_listed(const Completion *completion, const Source *source)
{
	const char *sandbox = json_get_string(completion->invocation.params, "sandbox_id");
	_cleanup_(instance_clear) Instance instance = { 0 };
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	_cleanup_(call_clear) Call call =
		CALL_INIT(.instance = &instance, .operation = catalog_find(source->operation), .params = params);
	Error ignored;

	if (cli_enter_directories(&completion->invocation.directories, &ignored) < 0 ||
	    instance_locate_for_client(&instance, &ignored) < 0 ||
	    (!call.operation->global && cli_add_place(params, &ignored) < 0))
		return;
	if (sandbox && !call.operation->global)
		json_set_string(params, "sandbox_id", sandbox);
	if (source->asks_for)
		json_set_boolean(params, source->asks_for, true);
	call_begin(&call, -1);
	call_finish(&call);
	JSON_FOREACH(item, json_get(call.result, source->list))
		offer(completion, json_get_string(item, source->word),
		      source->meaning ? json_get_string(item, source->meaning) : NULL);
}

static const Source *find_source(const Operation *operation, const Argument *argument)
{
	for (const Source *source = sources; source < sources + ARRAY_SIZE(sources); source++)
		if (text_equal(source->argument, argument->name) &&
		    (!source->only_in || (operation && text_after(operation->name, source->only_in))))
			return source;
	return NULL;
}

static const char *kind_of(const Argument *argument)
{
	const char *placeholder = argument && argument->placeholder ? argument->placeholder : "";

	if (text_equal(placeholder, "DIR") || text_equal(placeholder, "TREE"))
		return "directories";
	bool is_path = text_after(placeholder, "PATH") || text_equal(placeholder, "FILE") ||
		       text_equal(placeholder, "SOURCE") || text_equal(placeholder, "DEST");
	return is_path || (argument && argument->type == VALUE_PATH) ? "files" : "words";
}

static void offer_values(const Completion *completion, const Argument *argument)
{
	const Source *source = argument ? find_source(completion->invocation.operation, argument) : NULL;

	buffer_printf(completion->out, "%s\n", kind_of(argument));
	if (source)
		offer_listed(completion, source);
	for (const char *const *choice = argument ? argument->choices : NULL; choice && *choice; choice++)
		offer(completion, *choice, NULL);
}

/* That of "--flag=VALUE"; NULL if there is no such flag. */
static const Argument *find_attached(Completion *completion)
{
	const Argument *argument;

	for (size_t i = 0; (argument = argument_at(completion, i)); i++) {
		const char *rest = argument->flag ? text_after(completion->typed, spell_argument(argument).text) : NULL;

		if (rest && *rest == '=') {
			completion->kept = (int)(rest + 1 - completion->typed);
			break;
		}
	}
	return argument;
}

static void complete_next(Completion *completion, Expectation next)
{
	bool is_flag = next.flags_allowed && completion->typed[0] == '-';

	if (is_flag && strchr(completion->typed, '=')) {
		offer_values(completion, find_attached(completion));
	} else if (is_flag) {
		buffer_append_text(completion->out, "words\n");
		offer_flags(completion);
	} else if (next.command_allowed) {
		buffer_append_text(completion->out, "words\n");
		offer_commands(completion);
	} else if (next.argument && next.argument->form == FORM_COMMAND) {
		buffer_printf(completion->out, "command %zu\n",
			      json_count(json_get(completion->invocation.params, next.argument->name)));
	} else {
		offer_values(completion, next.argument);
	}
}

void complete(char *const *words, Buffer *out)
{
	_cleanup_(strlist_clear) StringList before = { 0 };
	Completion completion = { .out = out };

	for (; words[0] && words[1]; words++)
		strlist_add(&before, words[0]);
	completion.typed = words[0] ? words[0] : "";
	complete_next(&completion, invocation_parse_partly(&completion.invocation,
							   before.count ? before.items : (char *[]){ NULL }));
	invocation_clear(&completion.invocation);
}

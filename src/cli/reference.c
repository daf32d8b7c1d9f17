/* Writes the command reference in Markdown: what all commands share, and then each operation of the catalog. */
#include "src/cli/reference.h"

#include "src/base/text.h"
#include "src/cli/help.h"
#include "src/cli/invocation.h"
#include "src/cli/spelling.h"

#define WIDTH 120

static const char introduction[] =
	"# Commands\n"
	"\n"
	"<!-- Made from src/catalog and src/cli/reference.c by `make update-docs`. Edit those. -->\n"
	"\n"
	"A command acts on the sandbox of the current directory: an enclosing one, else git's top level, else the\n"
	"directory itself. Nearly every command is also a method of [the supervisor's socket](protocol.md), and\n"
	"`--json` prints that method's result.\n"
	"\n";

static const char conventions[] =
	"\n"
	"Flags may come before or after other words, as `--flag VALUE` or `--flag=VALUE`. `--` ends them, and so does "
	"the\n"
	"first word of the command that `run` runs.\n"
	"\n"
	"## Exit statuses\n"
	"\n"
	"Of `run`, `attach` and `wait`:\n"
	"\n"
	"| status | meaning |\n"
	"|---|---|\n"
	"| the command's own | It exited. |\n"
	"| 124 | It timed out. |\n"
	"| 125 | ephrun failed or refused: bad usage, a `--publish` that failed, or output that could not be written. "
	"|\n"
	"| 126, 127 | It could not be run, or was not found. |\n"
	"| 128 + N | Signal N ended it. |\n"
	"\n"
	"Of the other commands:\n"
	"\n"
	"| status | meaning |\n"
	"|---|---|\n"
	"| 0 | Done. |\n"
	"| 1 | Failed; for `doctor`, a required check did. |\n"
	"| 2 | Bad usage. |\n"
	"| 3 | Refused with nothing changed: `conflict`, `check_failed`, `would_revert` or `branch_changed`. |\n"
	"| 4 | Done, and needs you: `update` left conflicts, or `publish --apply` published but could not apply. |\n"
	"\n"
	"## Output\n"
	"\n"
	"Results go to stdout; errors, hints, warnings and progress go to stderr. Text for people may change between\n"
	"releases, so scripts should use `--json`. Control characters in names and messages are shown as escapes. So "
	"are\n"
	"those in patches and logs on a terminal, where binary patches are also left out; elsewhere both are exact.\n"
	"\n"
	"| variable | effect |\n"
	"|---|---|\n"
	"| `NO_COLOR`, `TERM=dumb` | No colour, unless `--color` asks for it. Otherwise a terminal gets colour. |\n"
	"| `EPHRUN_PAGER`, `GIT_PAGER`, `PAGER` | The first that is set pages `diff`, `history` and `logs` on a "
	"terminal; "
	"empty means none. The default is `less`, with `LESS=FRX` unless that is set. |\n"
	"| `EPHRUN_HOME` | A directory for the state, the settings and the socket: an instance of its own. |\n"
	"| `EPHRUN_URL`, `EPHRUN_TOKEN` | Work on [that server](remote-cli.md), and not on a supervisor here. |\n"
	"| `EPHRUN_SANDBOX` | There: the sandbox of commands that have no `--sandbox`. |\n"
	"| `EPHRUN_CA_FILE` | There: a PEM file of the authorities to trust. |\n"
	"| `EPHRUN_ALLOW_HTTP` | With `yes`, an `http` URL may lead beyond loopback. |\n"
	"| `EPHRUN_RECONNECT` | How long `run` tries to reach that server again; 1m unless set. |\n"
	"\n"
	"## Streams and signals\n"
	"\n"
	"`run` and `attach` relay the command's input and output; it never gets a descriptor of yours.\n"
	"\n"
	"| case | what happens |\n"
	"|---|---|\n"
	"| stdin and stdout are terminals, and the job is in the foreground | The command gets a terminal. Ctrl-C, "
	"Ctrl-Z "
	"and a change of size reach it. |\n"
	"| otherwise | It gets pipes: one for both outputs if yours lead to the same place. |\n"
	"| INT, TERM, HUP, QUIT, USR1, USR2, TSTP or CONT | Passed on, unless ephrun was started with it ignored. |\n"
	"| stdin is a file | Afterwards its position is just past what the command read. |\n"
	"| stdin is a pipe | ephrun reads ahead, and what the command leaves is lost. In a `while read` loop, add "
	"`</dev/null`. |\n"
	"| stdin is a terminal | It is not read from the background, nor while a pager that the output is piped to has "
	"it. "
	"|\n"
	"| the reader of the output goes away | The command gets SIGPIPE. |\n"
	"| the supervisor dies | The command and the relay go on. |\n"
	"| `--json` | The output is in the result, and is not printed as it comes. |\n";

static const char failures[] = "\n"
			       "## Failures\n"
			       "\n"
			       "With `--json`, a failure is `{\"error\": {...}}` on stdout, with these members.\n"
			       "\n";

static const char *const type_names[] = {
	[VALUE_BOOLEAN] = "boolean",	 [VALUE_INTEGER] = "integer", [VALUE_STRING] = "string",
	[VALUE_DURATION] = "integer",	 [VALUE_NAME] = "string",     [VALUE_PATH] = "string",
	[VALUE_OBJECT] = "object",	 [VALUE_BYTES] = "string",    [VALUE_SIZE] = "integer",
	[VALUE_THOUSANDTHS] = "integer",
};

/* Text within a table's cell. */
static void append_cell(Buffer *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '|')
			buffer_append_char(out, '\\');
		buffer_append_char(out, *text);
	}
}

static void end_row(Buffer *out, const char *meaning)
{
	buffer_append_text(out, " | ");
	append_cell(out, meaning);
	buffer_append_text(out, " |\n");
}

static bool can_be_typed(const Argument *argument)
{
	return argument->form == FORM_FLAG ? argument->flag || argument->letter : argument->form != FORM_IMPLIED;
}

static void begin_argument_row(Buffer *out, const Argument *argument)
{
	const char *quote = can_be_typed(argument) ? "`" : "";

	buffer_printf(out, "| %s", quote);
	append_cell(out, *quote ? spell_in_full(argument).text : "");
	buffer_append_text(out, quote);
}

static void append_arguments(Buffer *out, const Operation *operation)
{
	const Argument *argument;

	if (catalog_argument(operation, 0))
		buffer_append_text(out, "\n| command line | argument | type | meaning |\n|---|---|---|---|\n");
	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++) {
		begin_argument_row(out, argument);
		buffer_printf(out, " | `%s` | %s%s%s", argument->name, type_names[argument->type],
			      argument->list ? "[]" : "", argument->required ? ", required" : "");
		end_row(out, argument->help);
	}
}

/* Members that several results have are listed once, where they first come; later ones point there. */
typedef struct Listing {
	const Field *fields;
	const char *section;
	char *name;
} Listing;

typedef struct Listings {
	Listing *items;
	size_t count;
	size_t capacity;
} Listings;

static void listings_clear(Listings *listings)
{
	ARRAY_FOREACH(listing, listings)
		free(listing->name);
	free(listings->items);
}

static const Listing *find_listing(const Listings *listings, const Field *fields)
{
	ARRAY_FOREACH(listing, listings)
		if (listing->fields == fields)
			return listing;
	return NULL;
}

static void append_link(Buffer *out, const char *section)
{
	const char *dot = strchr(section, '.');

	if (dot)
		buffer_printf(out, "[%.*s %s](#%.*s-%s)", (int)(dot - section), section, dot + 1, (int)(dot - section),
			      section, dot + 1);
	else
		buffer_printf(out, "[%s](#%s)", section, section);
}

static const Operation *find_by_result(const Field *fields)
{
	for (size_t i = 0; catalog_at(i); i++)
		if (catalog_at(i)->result == fields)
			return catalog_at(i);
	return NULL;
}

static void append_fields(Buffer *out, const Field *fields, const char *prefix, const char *section, Listings *listings)
{
	for (const Field *field = fields; field->name; field++) {
		const Operation *same_result = field->fields ? find_by_result(field->fields) : NULL;
		const Listing *earlier = find_listing(listings, field->fields);
		_cleanup_free_ char *name = xasprintf("%s%s", prefix, field->name);

		buffer_printf(out, "| `%s` | %s%s", name, type_names[field->type], field->list ? "[]" : "");
		if (same_result) {
			buffer_append_text(out, " as from ");
			append_link(out, same_result->name);
		} else if (earlier) {
			buffer_printf(out, " as `%s` in ", earlier->name);
			append_link(out, earlier->section);
		}
		buffer_append_text(out, field->optional ? ", optional" : "");
		end_row(out, field->help);
		if (!field->fields || same_result || earlier)
			continue;
		*ARRAY_PUSH(listings) = (Listing){ field->fields, section, xstrdup(name) };
		_cleanup_free_ char *inner = xasprintf("%s%s.", name, field->list ? "[]" : "");
		append_fields(out, field->fields, inner, section, listings);
	}
}

static void append_failures(Buffer *out, Listings *listings)
{
	buffer_append_text(out, "| member | type | meaning |\n|---|---|---|\n| `code` | string | One of");
	for (ErrorCode code = 0; code < ERROR_CODE_COUNT; code++)
		buffer_printf(out, "%s `%s`", code > 0 ? "," : "", error_code_name(code));
	buffer_append_text(out, ". |\n"
				"| `message` | string | What failed, and why. |\n"
				"| `hint` | string | The way out; may be empty. |\n");
	append_fields(out, catalog_failure_fields, "", "failures", listings);
}

static void append_description(Buffer *out, const char *heading, const Operation *operation)
{
	_cleanup_free_ char *description = xasprintf("%s. %s", operation->summary, operation->help);

	buffer_printf(out, "\n%s %s\n\n    ", heading, spell_command(operation).text);
	help_usage(out, operation);
	buffer_append_text(out, "\n\n");
	help_wrap(out, description, 0, WIDTH);
}

static void append_operation(Buffer *out, const Operation *operation, Listings *listings)
{
	append_description(out, "##", operation);
	if (operation->local)
		buffer_append_text(out, "\nThe command line does this itself, so there is no method.\n");
	else
		buffer_printf(out, "\nMethod `%s`%s%s.\n", operation->name, operation->mutates ? "; a mutation" : "",
			      operation->streams ? "; takes a stream" : "");
	append_arguments(out, operation);
	buffer_append_text(out, "\n| result | type | meaning |\n|---|---|---|\n");
	append_fields(out, operation->result, "", operation->name, listings);
}

static void append_contents(Buffer *out)
{
	buffer_append_text(out, "| command | purpose |\n|---|---|\n");
	for (size_t i = 0; catalog_at(i); i++) {
		buffer_append_text(out, "| ");
		append_link(out, catalog_at(i)->name);
		end_row(out, catalog_at(i)->summary);
	}
}

static void append_shared(Buffer *out)
{
	buffer_append_text(out, "\n## Shared options\n\n| option | meaning |\n|---|---|\n");
	for (const Argument *flag = global_flags; flag->name; flag++) {
		begin_argument_row(out, flag);
		end_row(out, flag->help);
	}
	buffer_append_text(out, conventions);
}

void reference_write(Buffer *out)
{
	_cleanup_(listings_clear) Listings listings = { 0 };

	buffer_append_text(out, introduction);
	append_contents(out);
	append_shared(out);
	buffer_append_text(out, failures);
	append_failures(out, &listings);
	for (size_t i = 0; catalog_at(i); i++)
		append_operation(out, catalog_at(i), &listings);
}

void reference_write_command_line(Buffer *out)
{
	const Operation *command;
	const Argument *argument;

	append_shared(out);
	buffer_append_text(out, "\n## Commands\n");
	for (size_t i = 0; (command = command_at(i)); i++) {
		append_description(out, "###", command);
		buffer_append_text(out, "\n| argument | meaning |\n|---|---|\n");
		for (size_t j = 0; (argument = catalog_argument(command, j)); j++) {
			if (!can_be_typed(argument) || text_equal(argument->flag, "sandbox"))
				continue;
			begin_argument_row(out, argument);
			end_row(out, argument->help);
		}
	}
}

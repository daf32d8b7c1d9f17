/* Lays out the help that --help prints. */
#include "src/cli/help.h"

#include "src/base/text.h"
#include "src/cli/invocation.h"
#include "src/cli/spelling.h"

#define WIDTH 80
#define COMMAND_COLUMN 19
#define ARGUMENT_COLUMN 26

/* A command stands in the section that has its first word, or else in the one that takes the rest of its group. */
typedef struct Section {
	const char *title;
	const char *words; /* each between spaces */
	unsigned groups;
} Section;

#define REST_OF(group) (1U << (group))

static const Section sections[] = {
	{ "Start here", " run ls status diff publish update discard restore apply agent setup console doctor ", 0 },
	{ "Work in sessions", "", REST_OF(GROUP_RUNTIME) },
	{ "Set what a session has", " allow presets port limit extend pause resume image ", 0 },
	{ "Merge, and look back", " check conflicts resolve mergetool export history show blame undo ", 0 },
	{ "Serve and share", " mcp serve token webhook share http file ", 0 },
	{ "Run agents unattended", "", REST_OF(GROUP_MISSIONS) },
	{ "Manage the store", "", REST_OF(GROUP_MANAGEMENT) },
	{ "Inspect", "", REST_OF(GROUP_OBSERVABILITY) },
};

void help_wrap(Buffer *out, const char *text, size_t indent, size_t width)
{
	for (size_t column = indent; *text; text += strspn(text, " ")) {
		size_t length = strcspn(text, " ");

		if (column > indent && column + 1 + length > width) {
			buffer_printf(out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (column > indent) {
			buffer_append_char(out, ' ');
			column++;
		}
		buffer_append(out, text, length);
		column += length;
		text += length;
	}
	buffer_append_char(out, '\n');
}

static void append_item(Buffer *out, const char *name, const char *text, size_t column)
{
	if (strlen(name) + 4 > column)
		buffer_printf(out, "  %s\n%*s", name, (int)column, "");
	else
		buffer_printf(out, "  %-*s", (int)column - 2, name);
	help_wrap(out, text, column, WIDTH);
}

static void append_argument(Buffer *out, const Argument *argument)
{
	bool aligned = argument->form == FORM_FLAG && !argument->letter;
	bool repeats = argument->form == FORM_FLAG && argument->list;
	_cleanup_free_ char *name = xasprintf("%s%s", aligned ? "    " : "", spell_in_full(argument).text);
	_cleanup_free_ char *text = xasprintf("%s%s", argument->help, repeats ? " May be repeated." : "");

	append_item(out, name, text, ARGUMENT_COLUMN);
}

static const Argument *find_needed(const Operation *operation, const Argument *needy)
{
	const Argument *argument;

	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++)
		if (text_equal(argument->name, needy->needs))
			break;
	return argument;
}

void help_usage(Buffer *out, const Operation *operation)
{
	const Argument *argument;

	buffer_printf(out, "ephrun %s [OPTIONS]", spell_command(operation).text);
	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++) {
		if (argument->form == FORM_FLAG || argument->form == FORM_IMPLIED)
			continue;
		const Argument *needed = find_needed(operation, argument);

		buffer_append_text(out, argument->required ? " " : " [");
		if (needed)
			buffer_printf(out, "%s ", spell_in_full(needed).text);
		else if (argument->form == FORM_COMMAND || (argument->list && !argument->required))
			buffer_append_text(out, "-- ");
		buffer_printf(out, "%s%s", spell_in_full(argument).text, argument->required ? "" : "]");
	}
}

void help_command(Buffer *out, const Operation *operation)
{
	const Argument *argument;

	buffer_append_text(out, "usage: ");
	help_usage(out, operation);
	buffer_printf(out, "\n\n%s.\n\n", operation->summary);
	help_wrap(out, operation->help, 0, WIDTH);
	buffer_append_char(out, '\n');
	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++)
		if (argument->form == FORM_WORD || argument->form == FORM_COMMAND)
			append_argument(out, argument);
	for (size_t i = 0; (argument = catalog_argument(operation, i)); i++)
		if (argument->form == FORM_FLAG && (argument->flag || argument->letter))
			append_argument(out, argument);
	for (argument = global_flags; argument->name; argument++)
		if (text_equal(argument->name, "json"))
			append_argument(out, argument);
	buffer_append_text(out, "\n'ephrun --help' lists the options that all commands share.\n");
}

static void append_command(Buffer *out, const Operation *operation)
{
	append_item(out, spell_command(operation).text, operation->summary, COMMAND_COLUMN);
}

static const Section *section_of(const Operation *operation)
{
	_cleanup_free_ char *word = xasprintf(" %.*s ", (int)strcspn(operation->name, "."), operation->name);
	const Section *fallback = sections;

	for (const Section *section = sections; section < sections + ARRAY_SIZE(sections); section++) {
		if (strstr(section->words, word))
			return section;
		if (section->groups & REST_OF(operation->group))
			fallback = section;
	}
	return fallback;
}

void help_overview(Buffer *out, const char *group)
{
	if (group) {
		buffer_printf(out, "usage: ephrun %s COMMAND [ARGUMENTS]\n\n", group);
		for (size_t i = 0; command_at(i); i++)
			if (is_in_command_group(command_at(i), group))
				append_command(out, command_at(i));
		return;
	}
	buffer_append_text(out, "usage: ephrun [OPTIONS] COMMAND [ARGUMENTS]\n\n"
				"Runs commands in private, sandboxed copies of a project, and merges their work.\n\n"
				"    checkout --sync--> head --run, update--> session\n"
				"    checkout <-apply-- head <----publish---- session\n");
	for (const Section *section = sections; section < sections + ARRAY_SIZE(sections); section++) {
		buffer_printf(out, "\n%s:\n", section->title);
		for (size_t i = 0; command_at(i); i++)
			if (section_of(command_at(i)) == section)
				append_command(out, command_at(i));
	}
	buffer_append_text(out, "\nOptions, before or after the command:\n");
	for (const Argument *flag = global_flags; flag->name; flag++)
		append_argument(out, flag);
	buffer_append_text(out, "\n'ephrun help COMMAND' describes one command, and 'man ephrun' all of them.\n");
}

/* ephrun: turns a command line into a call to the supervisor, and its answer into output and an exit status. */
#include <unistd.h>

#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/complete.h"
#include "src/cli/exit_status.h"
#include "src/cli/help.h"
#include "src/cli/standard.h"

static int print_about(const Cli *cli)
{
	const Invocation *invocation = &cli->invocation;
	_cleanup_(buffer_clear) Buffer text = { 0 };
	bool version = invocation->action == ACTION_VERSION;

	if (version)
		buffer_append_text(&text, invocation->json ? PACKAGE_VERSION : "ephrun " PACKAGE_VERSION "\n");
	else if (invocation->operation)
		help_command(&text, invocation->operation);
	else
		help_overview(&text, invocation->group);
	if (!invocation->json)
		return cli_print_text(cli, &text, EXIT_SUCCESS);

	_cleanup_json_ Json *object = json_new(JSON_OBJECT);
	json_set_string(object, version ? "version" : "help", buffer_text(&text));
	return cli_print_json(cli, object, EXIT_SUCCESS);
}

static int print_completions(const Cli *cli, char *const *words)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (standard_reserve() < 0)
		return EXIT_FAILURE;
	complete(words, &text);
	return cli_print_text(cli, &text, EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	_cleanup_(cli_clear) Cli cli = { 0 };
	Error error;

	if (argc > 1 && text_equal(argv[1], COMPLETE_OPTION))
		return print_completions(&cli, argv + 2);
	int parsed = invocation_parse(&cli.invocation, argv + (argc > 0), &error);
	cli.console = (Console){ .color = cli.invocation.color, .json = cli.invocation.json };
	cli.program = invocation_program(&cli.invocation);
	if (argc <= 1) {
		_cleanup_(buffer_clear) Buffer text = { 0 };

		help_overview(&text, NULL);
		standard_write_all(STDERR_FILENO, text.data, text.size);
		return EXIT_USAGE;
	}
	if (parsed < 0)
		return cli_print_error(&cli, &error);
	if (cli.invocation.action != ACTION_CALL)
		return print_about(&cli);
	if (standard_reserve() < 0) {
		error_errno(&error, "cannot open /dev/null in place of a closed standard stream");
		return cli_print_error(&cli, &error);
	}
	return cli_perform(&cli);
}

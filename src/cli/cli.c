#include "src/cli/cli.h"

#include <signal.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/catalog/protocol.h"
#include "src/cli/attempts.h"
#include "src/cli/console.h"
#include "src/cli/exit_status.h"
#include "src/cli/help.h"
#include "src/cli/pager.h"
#include "src/cli/report.h"
#include "src/cli/run.h"
#include "src/cli/spelling.h"
#include "src/cli/standard.h"
#include "src/client/remote.h"

void cli_clear(Cli *cli)
{
	invocation_clear(&cli->invocation);
	console_clear(&cli->console);
	instance_clear(&cli->instance);
	free(cli->program);
}

static Report new_report(const Cli *cli)
{
	return (Report){
		.out = console_page(&cli->console, STDOUT_FILENO),
		.notes = console_page(&cli->console, STDERR_FILENO),
		.program = cli->program,
		.params = cli->invocation.params,
		.now_ms = wall_ms(),
	};
}

static void tell_failure(const Cli *cli, const Json *failure)
{
	_cleanup_(report_clear) Report report = new_report(cli);

	report_failure(&report, failure);
	standard_write_all(STDERR_FILENO, report.notes.text.data, report.notes.text.size);
}

int cli_print_text(const Cli *cli, const Buffer *text, int status)
{
	Error error;

	if (standard_write_all(STDOUT_FILENO, text->data, text->size) == 0)
		return status;
	error_errno(&error, "cannot write to standard output");
	/* The hint for a full disk speaks of ephrun's store, which this is not. */
	error.hint[0] = '\0';
	_cleanup_json_ Json *failure = json_from_error(&error);
	tell_failure(cli, failure);
	return exit_status_of_failure(cli->invocation.operation, ERROR_FAILED);
}

int cli_print_json(const Cli *cli, const Json *json, int status)
{
	_cleanup_(buffer_clear) Buffer line = { 0 };

	json_write(&line, json);
	buffer_append_char(&line, '\n');
	return cli_print_text(cli, &line, status);
}

int cli_print_failure(Cli *cli, const Json *failure)
{
	ErrorCode code = error_code_from_name(json_get_string(failure, "code"));
	int status = exit_status_of_failure(cli->invocation.operation, code);

	if (!cli->invocation.json) {
		console_warnings(&cli->console, failure);
		tell_failure(cli, failure);
		return status;
	}
	_cleanup_json_ Json *object = json_new(JSON_OBJECT);
	json_set(object, "error", json_copy(failure));
	return cli_print_json(cli, object, status);
}

int cli_print_error(Cli *cli, const Error *error)
{
	_cleanup_json_ Json *failure = json_from_error(error);

	return cli_print_failure(cli, failure);
}

int cli_print_result(Cli *cli, const Json *result)
{
	const Operation *operation = cli->invocation.operation;
	int status = exit_status_of_result(operation, cli->invocation.params, result);

	if (cli->invocation.json)
		return cli_print_json(cli, result, status);
	console_warnings(&cli->console, result);

	_cleanup_(report_clear) Report report = new_report(cli);
	report_result(&report, operation, result);
	bool paged = report_is_paged(operation) && report.out.terminal && report.out.text.size > 0 &&
		     !cli->invocation.no_pager;
	if (!paged || !pager_show(&report.out.text))
		status = cli_print_text(cli, &report.out.text, status);
	standard_write_all(STDERR_FILENO, report.notes.text.data, report.notes.text.size);
	return status;
}

int cli_enter_directories(const StringList *directories, Error *error)
{
	ARRAY_FOREACH(directory, directories) {
		if (**directory && chdir(*directory) < 0) {
			error_errno(error, "cannot change to '%s'", *directory);
			if (error->errnum == ENOENT)
				error->code = ERROR_NOT_FOUND;
			return -1;
		}
	}
	return 0;
}

int cli_add_place(Json *params, Error *error)
{
	_cleanup_free_ char *directory = getcwd(NULL, 0);

	if (!directory) {
		if (errno == ENOENT)
			error_set(error, ERROR_NOT_FOUND, "the current directory no longer exists");
		else
			error_errno(error, "cannot tell the current directory");
		return error_hint(error, "change to the project's directory, or name it with -C DIR");
	}
	json_set_string(params, "directory", directory);
	Json *environment = json_set(params, "environment", json_new(JSON_ARRAY));
	for (char **variable = environ; *variable; variable++)
		json_append(environment, json_new_string(*variable));
	return 0;
}

int cli_call(Cli *cli)
{
	const Operation *operation = cli->invocation.operation;
	Json *params = cli->invocation.params;
	_cleanup_(call_clear) Call call =
		CALL_INIT(.instance = &cli->instance, .operation = operation, .params = params,
			  .notify = console_notify, .context = &cli->console);
	bool interrupted = false;

	if (cli->invocation.json && catalog_find_argument(operation, "capture"))
		json_set_boolean(params, "capture", true);

	if (operation->streams) {
		interrupted = run_command(&call, params, &cli->console);
	} else {
		call_allow_repeats(&call, params, PRIVATE_KEY_PREFIX);
		call_begin(&call, -1);
		call_finish(&call);
	}
	console_end_progress(&cli->console);
	int status = call.result ? cli_print_result(cli, call.result) : cli_print_failure(cli, call.failure);
	/* A script goes on after Ctrl-C unless its child died of the signal; an exit status of 130 is not enough. */
	if (interrupted)
		kill(getpid(), SIGINT);
	return status;
}

/* These would write a file or run a program as a server's answer says, or else concern the supervisor's own process. */
static int check_remote(const Invocation *invocation, Error *error)
{
	const Operation *operation = invocation->operation;
	const Json *params = invocation->params;
	OperationId id = operation->id;
	const char *flag = id == OPERATION_DIFF && json_get(params, "tool")	   ? " --tool"
			   : id == OPERATION_MCP && json_get(params, "checkout")   ? " --checkout"
			   : id == OPERATION_EXPORT && !json_get(params, "branch") ? " without --branch"
										   : "";

	if (!*flag && id != OPERATION_SHUTDOWN &&
	    (!operation->local || id == OPERATION_MCP || id == OPERATION_CP || id == OPERATION_SETUP))
		return 0;
	error_set(error, ERROR_UNSUPPORTED, "%s%s does not work on the server that EPHRUN_URL names",
		  spell_command(operation).text, flag);
	return error_hint(error, "%s",
			  id == OPERATION_MCP ? "name the project's sandbox in EPHRUN_SANDBOX"
			  : *flag	      ? "'ephrun diff' gives the work as a patch, and 'ephrun cp' gives files"
					      : "run it on the server, or unset EPHRUN_URL to run it here");
}

int cli_perform(Cli *cli)
{
	const Operation *operation = cli->invocation.operation;
	const Reporter *reporter = reporter_of(operation);
	Error error;

	if ((remote_choose() && check_remote(&cli->invocation, &error) < 0) ||
	    cli_enter_directories(&cli->invocation.directories, &error) < 0 ||
	    instance_locate_for_client(&cli->instance, &error) < 0 ||
	    (!operation->global && cli_add_place(cli->invocation.params, &error) < 0))
		return cli_print_error(cli, &error);
	if (json_get_integer(cli->invocation.params, "attempts") > 0)
		return attempts_perform(cli);
	return reporter->perform ? reporter->perform(cli) : cli_call(cli);
}

/* `run`: starts a command for a client that relays its streams. */
#include "src/supervisor/op_run.h"

#include "src/base/file.h"
#include "src/supervisor/branching.h"
#include "src/supervisor/command.h"
#include "src/supervisor/home_user.h"
#include "src/supervisor/image/root.h"
#include "src/supervisor/operations.h"
#include "src/supervisor/retry.h"
#include "src/supervisor/settle.h"
#include "src/supervisor/spare.h"

static unsigned afterwards(const Start *start)
{
	const Json *params = start->request->params;
	bool from_afar =
		request_access(start->request) && start->request->stream >= 0 && !json_get_boolean(params, "remove");

	return (from_afar ? AFTER_FROM_AFAR | AFTER_KEEP_RECORD : 0) | (start->name ? 0 : AFTER_ONE_OFF) |
	       (json_get_boolean(params, "remove") ? AFTER_REMOVE : 0) |
	       (json_get_boolean(params, "publish") ? AFTER_PUBLISH : 0) |
	       (json_get_boolean(params, "any_branch") ? AFTER_ANY_BRANCH : 0) |
	       (json_get_boolean(params, "detach") || !start->created ? AFTER_KEEP_RECORD : 0);
}

int run_check(Request *request, bool *repeated, Error *error)
{
	_cleanup_free_ char *earlier = NULL;

	*repeated = false;
	if (json_get_integer(request->params, "attempts") > 0)
		return error_set(error, ERROR_USAGE,
				 "attempts is for the command line; call fork, and then run in each");
	JSON_FOREACH(item, json_get(request->params, "env"))
		if (!*item->string || *item->string == '=')
			return error_set(error, ERROR_USAGE, "--env needs NAME or NAME=VALUE, not '%.100s'",
					 item->string);
	if (retry_find_command(request, &earlier, error) < 0)
		return -1;
	*repeated = earlier != NULL;
	return earlier ? op_wait_for(request, earlier, json_get_boolean(request->params, "detach"), error) : 0;
}

int run_start(const Start *start, Session *session, const StringList *argv, StringList *granted, Error *error)
{
	_cleanup_(strlist_clear) StringList words = { 0 };
	_cleanup_free_ char *directory = NULL;
	Request *request = start->request;
	const Json *params = request->params;
	const Json *mask = json_get(params, "umask");
	CommandSpec spec = {
		.argv = &words,
		.umask = mask && mask->type == JSON_INTEGER ? (mode_t)mask->integer : 022,
		.timeout_ms = json_get_integer(params, "timeout_ms"),
		.stream = request->stream,
		.input = json_get_boolean(params, "input"),
		.terminal = json_get_boolean(params, "terminal"),
		.rows = (uint16_t)json_get_integer(params, "rows"),
		.columns = (uint16_t)json_get_integer(params, "columns"),
		.merge_output = json_get_boolean(params, "merge_output"),
	};

	json_get_strings(params, "env", granted);
	strlist_add_all(&words, argv);
	if (root_adapt_command(session, &words, &directory, error) < 0)
		return -1;
	directory = directory ?: session_place(session, request_directory(request));
	spec.directory = directory;
	if (start_command(start, session, &spec, granted, afterwards(start), error) < 0)
		return -1;
	close_fd(&request->stream);
	if (json_get_boolean(params, "detach"))
		return settle_describe(request, session->id, session->name, spec.number, error);
	command_add_waiter(session, spec.number, request, NULL);
	return REQUEST_PASSED_ON;
}

int op_run(Request *request, Error *error)
{
	const char *name = json_get_string(request->params, "session");
	bool detach = json_get_boolean(request->params, "detach");
	_cleanup_(terms_clear) Terms terms = { 0 };
	Start start = {
		.request = request,
		.terms = &terms,
		.name = name,
		.prefix = "run",
		.for_one_command = !name,
		.ephemeral = json_get_boolean(request->params, "remove") && !name && !detach,
	};
	_cleanup_(strlist_clear) StringList argv = { 0 };
	_cleanup_(strlist_clear) StringList granted = { 0 };
	bool repeated;
	int result = run_check(request, &repeated, error);

	if (result < 0 || repeated)
		return result;
	json_get_strings(request->params, "argv", &argv);
	terms_from_json(request->params, &terms);
	branching_read(&start, BRANCH_NONE);
	_cleanup_session_ Session *session = start_session(&start, error);
	if (!session)
		return -1;
	result = run_start(&start, session, &argv, &granted, error);
	if (start.created)
		spare_build(session->sandbox);
	return result;
}

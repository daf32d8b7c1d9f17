/* Missions on the command line: prompts from standard input, waiting through a supervisor's restart, and following. */
#include <poll.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/cli/report_mission.h"
#include "src/cli/report_parts.h"
#include "src/client/call.h"

#define INPUT_MAX MIB
#define LOSSES_MAX 10
#define LOSS_PAUSE_MS 200
#define KEY_DIGITS 24

int cli_read_text(Json *params, const char *name, Error *error)
{
	_cleanup_(buffer_clear) Buffer text = { 0 };

	if (!text_equal(json_get_string(params, name), "-"))
		return 0;
	if (read_all(STDIN_FILENO, INPUT_MAX, &text) < 0)
		return error_errno(error, "cannot read the %s from standard input", name);
	const char *start = text_after(buffer_text(&text), "\xef\xbb\xbf") ?: buffer_text(&text);
	json_set(params, name, json_new_bytes(start, text.size - (size_t)(start - buffer_text(&text))));
	return 0;
}

/* A mission outlasts any supervisor, and so must the wait for it. */
static void call_patiently(Cli *cli, Call *call)
{
	for (int losses = 0;;) {
		int64_t asked_ms = monotonic_ms();

		*call = CALL_INIT(.instance = &cli->instance, .operation = cli->invocation.operation,
				  .params = cli->invocation.params, .repeatable = true);
		call_begin(call, -1);
		call_finish(call);
		losses = monotonic_ms() - asked_ms > MINUTE_MS ? 1 : losses + 1;
		if (!call->failure || losses > LOSSES_MAX ||
		    (!call->lost && error_code_from_name(json_get_string(call->failure, "code")) != ERROR_UNAVAILABLE))
			return;
		call_clear(call);
		poll(NULL, 0, LOSS_PAUSE_MS);
	}
}

static int wait_for(Cli *cli)
{
	_cleanup_(call_clear) Call call = CALL_INIT();

	call_patiently(cli, &call);
	return call.result ? cli_print_result(cli, call.result) : cli_print_failure(cli, call.failure);
}

static int steer(Cli *cli)
{
	_cleanup_(call_clear) Call call = CALL_INIT();
	Json *params = cli->invocation.params;
	_cleanup_json_ Json *waits = json_detach(params, "wait");
	Error error;

	if (cli_read_text(params, "prompt", &error) < 0 || cli_read_text(params, "text", &error) < 0)
		return cli_print_error(cli, &error);
	if (!json_get(params, "idempotency_key"))
		json_set_string(params, "idempotency_key", random_hex(KEY_DIGITS).text);
	call_patiently(cli, &call);
	if (!call.result || !waits)
		return call.result ? cli_print_result(cli, call.result) : cli_print_failure(cli, call.failure);
	console_warnings(&cli->console, call.result);
	json_free(cli->invocation.params);
	cli->invocation.params = json_new(JSON_OBJECT);
	cli->invocation.operation = catalog_get(OPERATION_MISSION_WAIT);
	json_set_string(cli->invocation.params, "mission_id", field_text(json_get(call.result, "mission"), "id"));
	return wait_for(cli);
}

static int show_events(Cli *cli)
{
	Json *params = cli->invocation.params;
	_cleanup_json_ Json *follows = json_detach(params, "follow");

	for (bool first = true;; first = false) {
		_cleanup_(call_clear) Call call = CALL_INIT();

		call_patiently(cli, &call);
		if (!call.result)
			return cli_print_failure(cli, call.failure);
		int status = first || json_count(json_get(call.result, "events")) > 0
				     ? cli_print_result(cli, call.result)
				     : EXIT_SUCCESS;
		if (status != EXIT_SUCCESS ||
		    (!json_get_boolean(call.result, "more") && (!follows || !report_mission_is_underway(call.result))))
			return status;
		json_free(json_detach(params, "last_n"));
		json_set_integer(params, "cursor", json_get_integer(call.result, "cursor"));
		json_set_integer(params, "wait_ms", follows ? DAY_MS : 0);
	}
}

const Reporter mission_reporters[] = {
	{ OPERATION_MISSION_START, .tell = report_mission_started, .perform = steer },
	{ OPERATION_MISSION_LS, .tell = report_mission_list },
	{ OPERATION_MISSION_SHOW, .tell = report_mission },
	{ OPERATION_MISSION_LOGS, .tell = report_mission_events, .perform = show_events },
	{ OPERATION_MISSION_WAIT, .tell = report_mission_status, .perform = wait_for },
	{ OPERATION_MISSION_SEND, .tell = report_mission_status, .perform = steer },
	{ OPERATION_MISSION_CANCEL, .tell = report_mission_status },
	{ OPERATION_MISSION_RESUME, .tell = report_mission_status, .perform = steer },
	{ OPERATION_MISSION_RM, .tell = report_mission_removed },
	{ 0 },
};

/* Exit statuses. Where ephrun passes on a command's status, all of its own failures share one that commands avoid. */
#include "src/cli/exit_status.h"

#include "src/base/stream.h"
#include "src/base/text.h"

static bool exits_as_command(const Operation *operation)
{
	return operation && (operation->streams || operation->id == OPERATION_WAIT);
}

static int status_of_command(const Json *result)
{
	const Json *code = json_get(result, "exit_code");

	if (json_count(json_get(result, "publish_error")) > 0)
		return EXIT_EPHRUN_FAILED;
	if (code && code->type == JSON_INTEGER && code->integer >= 0 && code->integer <= UINT8_MAX)
		return (int)code->integer;
	return text_equal(json_get_string(result, "state"), "running") ? EXIT_SUCCESS : EXIT_EPHRUN_FAILED;
}

static int status_of_merge(const Json *result)
{
	int status = json_get(result, "error") ? EXIT_FAILURE : EXIT_SUCCESS;

	JSON_FOREACH(session, json_get(result, "sessions"))
		status = MAX(status, status_of_merge(session));
	return json_count(json_get(result, "conflicts")) > 0 ? EXIT_NEEDS_USER : status;
}

static int status_of_mission(const Json *result)
{
	const char *status = json_get_string(json_get(result, "mission"), "status");

	if (text_equal(status, "pending") || text_equal(status, "active"))
		return EXIT_TIMED_OUT;
	return text_equal(status, "completed")	 ? EXIT_SUCCESS
	       : text_equal(status, "needs_you") ? EXIT_NEEDS_USER
						 : EXIT_FAILURE;
}

static int status_of_verification(const Json *result)
{
	if (json_get_boolean(result, "verifying"))
		return EXIT_TIMED_OUT;
	/* An earlier receipt may satisfy a track whose command could not be run now. */
	JSON_FOREACH(task, json_get(result, "tasks"))
		if (json_get(task, "problem"))
			return EXIT_FAILURE;
	return json_get_boolean(result, "satisfied") ? EXIT_SUCCESS : EXIT_FAILURE;
}

int exit_status_of_result(const Operation *operation, const Json *params, const Json *result)
{
	if (exits_as_command(operation) && !json_get_boolean(params, "detach"))
		return status_of_command(result);
	switch (operation->id) {
	case OPERATION_UPDATE:
	case OPERATION_APPLY:
	case OPERATION_RESOLVE:
	case OPERATION_MERGETOOL:
		return status_of_merge(result);
	case OPERATION_PUBLISH:
		return json_count(json_get(result, "apply_error")) > 0 ? EXIT_NEEDS_USER : EXIT_SUCCESS;
	case OPERATION_OPERATION_WAIT:
		return text_equal(json_get_string(result, "state"), "succeeded") ? EXIT_SUCCESS : EXIT_FAILURE;
	case OPERATION_MISSION_WAIT:
		return status_of_mission(result);
	case OPERATION_PROJECT_VERIFY:
		return status_of_verification(result);
	case OPERATION_DOCTOR:
	case OPERATION_HEALTH:
		return json_get_boolean(result, "ok") ? EXIT_SUCCESS : EXIT_FAILURE;
	default:
		return EXIT_SUCCESS;
	}
}

int exit_status_of_failure(const Operation *operation, ErrorCode code)
{
	if (exits_as_command(operation))
		return EXIT_EPHRUN_FAILED;
	if (code == ERROR_USAGE)
		return EXIT_USAGE;
	return error_code_is_refusal(code) ? EXIT_REFUSED : EXIT_FAILURE;
}

#include "src/supervisor/target.h"

#include "src/supervisor/settle.h"

void target_clear(Target *target)
{
	free(target->name);
	session_unref(target->session);
}

int target_find(Request *request, const char *id, Target *target, Error *error)
{
	const char *colon = strchr(id, ':');
	Sandbox *sandbox = request->sandbox;
	Workspace closed;
	int64_t number = 0;

	target->name = xstrndup(id, colon ? (size_t)(colon - id) : strlen(id));
	if (catalog_check_name(target->name, error) < 0)
		return -1;
	if (colon && (!parse_integer(colon + 1, &number) || number < 1 || number > UINT32_MAX))
		return error_set(error, ERROR_USAGE, "'%.100s' is not a command's id, such as fix-login:3", id);
	target->numbered = colon != NULL;
	target->number = (uint32_t)number;
	target->session = sandbox ? session_find(sandbox, target->name) : NULL;
	if (target->session) {
		target->workspace = target->session->id;
		commands_poll(target->session);
	} else {
		int found = sandbox ? workspace_load_closed(sandbox->stack, target->name, &closed, error) : 0;
		if (found < 0)
			return -1;
		if (!found) {
			error_set(error, ERROR_NOT_FOUND, "there is no session named %s", target->name);
			return error_hint(error, "'ephrun ps --all' lists this project's commands");
		}
		target->workspace = closed.id;
	}
	if (!colon && command_record_last(sandbox->stack->db, target->workspace, &target->number, error) < 0)
		return -1;
	return target->number ? 0
			      : error_set(error, ERROR_NOT_FOUND, "the session %s has run no command", target->name);
}

int target_wait(Request *request, const Target *target, const CommandWait *how, Error *error)
{
	/* A session closes before its command's outcome is on record. */
	_cleanup_(session_unrefp) Session *session = target->session
							     ? session_ref(target->session)
							     : settle_find_session(request->sandbox, target->workspace);

	if (session && command_add_waiter(session, target->number, request, how))
		return REQUEST_PASSED_ON;
	if (settle_describe(request, target->workspace, target->name, target->number, error) < 0)
		return -1;
	return how->retell ? how->retell(request, target->workspace, target->number, error) : 0;
}

int target_has_ended(const Target *target, Error *error)
{
	error_set(error, ERROR_NOT_FOUND, "the command %s:%u has ended", target->name, target->number);
	return error_hint(error, "'ephrun logs %s:%u' prints its output", target->name, target->number);
}

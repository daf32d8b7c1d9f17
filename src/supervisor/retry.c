#include "src/supervisor/retry.h"

#include "overlay/events.h"
#include "src/supervisor/command_record.h"

void deed_clear(Deed *deed)
{
	free(deed->detail);
	*deed = (Deed){ 0 };
}

static bool take_first(void *deed, const Event *event)
{
	*(Deed *)deed = (Deed){ event->id, event->revision, xstrdup_or_null(event->detail) };
	return false;
}

static int find_event(const Request *request, EventFilter filter, Deed *deed, Error *error)
{
	_cleanup_(deed_clear) Deed found = { 0 };

	filter.last = INT64_MAX;
	if (events_list(request->sandbox->stack, &filter, take_first, &found, error) < 0)
		return -1;
	if (found.event == 0)
		return 0;
	if (deed)
		*deed = TAKE_STRUCT(found);
	return 1;
}

int retry_find_deed(const Request *request, const char *glob, Deed *deed, Error *error)
{
	if (!request->key.retry || !request->sandbox)
		return 0;
	return find_event(request, (EventFilter){ .name = glob, .operation = request->operation_id.text }, deed, error);
}

int retry_find_command(Request *request, char **id, Error *error)
{
	*id = NULL;
	if (!request->key.retry)
		return 0;
	if (command_record_find_operation(request->sandbox->stack->db, request->operation_id.text, id, error) < 0)
		return -1;
	int ran = *id || !request->key.unanswered ? 0 : retry_find_deed(request, "command.started", NULL, error);
	if (ran <= 0)
		return ran;
	/* This refusal is no outcome of the call's, or the next retry would run the command after all. */
	idempotency_release(&request->key, false, NULL);
	error_set(error, ERROR_UNAVAILABLE,
		  "the first call with this idempotency key started its command, and how that ended was not kept");
	return error_hint(error, "to run it again, use a new key");
}

int retry_name_has_passed_on(const Request *request, const char *name, Error *error)
{
	_cleanup_(deed_clear) Deed first = { 0 };

	if (retry_find_deed(request, "*", &first, error) < 0)
		return -1;
	return find_event(request, (EventFilter){ .after = first.event, .name = "session.*", .session = name }, NULL,
			  error);
}

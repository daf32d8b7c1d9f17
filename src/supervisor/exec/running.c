#include "src/supervisor/exec/running.h"

#include "src/base/text.h"
#include "src/supervisor/command.h"

static void list_running(Session *session, CommandRecordList *records)
{
	HOLD(&session->sandbox->lock);

	ARRAY_FOREACH(command, &session->commands)
		if (!(*command)->record.ended)
			*ARRAY_PUSH(records) = (*command)->record;
}

/* Nothing if its record cannot be read: the id still names it. */
static void append_words(Buffer *words, const Session *session, uint32_t number)
{
	_cleanup_json_ Json *found = json_new(JSON_ARRAY);
	Error ignored;

	command_record_describe(session->sandbox->stack->db, session->id, session->name, number, false, found,
				&ignored);
	JSON_FOREACH(word, json_get(json_at(found, 0), "argv"))
		buffer_printf(words, "%s%s", words->size > 0 ? " " : "", word->string);
}

void running_warn(Request *request, Session *session, const char *what)
{
	CommandRecordList records = { 0 };

	if (commands_running(session, NULL) == 0)
		return;
	list_running(session, &records);
	ARRAY_FOREACH(record, &records) {
		_cleanup_(buffer_clear) Buffer words = { 0 };

		append_words(&words, session, record->number);
		caller_warn(&request->caller, "the command %s:%u (%.80s) %s", session->name, record->number,
			    buffer_text(&words), what);
	}
	free(records.items);
}

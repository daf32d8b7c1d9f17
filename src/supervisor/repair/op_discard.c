/* Discard: which sessions are meant, and closing them once every name has proved good. */
#include <fnmatch.h>
#include <signal.h>

#include "src/base/clock.h"
#include "src/supervisor/command.h"
#include "src/supervisor/exec/grace.h"
#include "src/supervisor/operations.h"

static int discard(Request *request, const char *name, bool really, Error *error)
{
	_cleanup_session_ Session *session = session_acquire(request->sandbox, name, error);

	/* After a crash, the first call with this key may have got this far; and so may another call, meanwhile. */
	if (!session && request->sandbox && (really || request->key.retry))
		return workspace_load_closed(request->sandbox->stack, name, &(Workspace){ 0 }, error) > 0 ? 0 : -1;
	if (!session)
		return -1;
	if (!really)
		return 0;
	if (!session->ephemeral && session_close(request, session, CLOSED_DISCARDED, error) == 0)
		return 0;
	if (!session->ephemeral && error->code != ERROR_NO_SPACE)
		return -1;
	/* An ephemeral one is deleted as its command ends. Another may be what is filling the disk. */
	session_stop(session);
	while (!session->ephemeral && session_close(request, session, CLOSED_DISCARDED, error) < 0)
		if (!db_make_room(request->sandbox->stack->db, RESERVE_TO_GET_OUT, error))
			return -1;
	return 0;
}

/* Leaves out those that could not be restored. False if none matches. */
static bool add_matches(Sandbox *sandbox, const char *pattern, StringList *names)
{
	_cleanup_(session_list_clear) SessionList sessions = { 0 };
	bool any = false;

	if (sandbox)
		session_list(sandbox, &sessions);
	ARRAY_FOREACH(session, &sessions) {
		if ((*session)->ephemeral || session_is_hidden(*session) || fnmatch(pattern, (*session)->name, 0) != 0)
			continue;
		strlist_add_once(names, (*session)->name);
		any = true;
	}
	return any;
}

static bool is_pattern(const char *word)
{
	return strpbrk(word, "*?[") && !word[strspn(word, SESSION_NAME_CHARACTERS "*?[]!^")];
}

static int add_word(Request *request, const char *word, StringList *names, Error *error)
{
	/* An agent names the one session that it means. */
	if (!is_pattern(word) || json_get_string(request->params, "confined_to")) {
		strlist_add_once(names, word);
		return catalog_check_name(word, error) < 0 ? -1 : discard(request, word, false, error);
	}
	if (add_matches(request->sandbox, word, names) || request->key.retry)
		return 0;
	error_set(error, ERROR_NOT_FOUND, "no session matches '%.100s'", word);
	return error_hint(error, "'ephrun ls' lists them");
}

/* 1 if no command has run in it since then, and none of its changed files is newer. */
static int is_idle(Request *request, const char *name, int64_t since_ms, Error *error)
{
	_cleanup_session_ Session *session = session_acquire(request->sandbox, name, error);
	_cleanup_json_ Json *commands = json_new(JSON_ARRAY);
	_cleanup_capture_ Capture capture = { 0 };

	if (!session || session->ticket || commands_running(session, NULL) > 0)
		return 0;
	/* One whose node cannot be asked may be anything but idle. */
	if (session->terms.node && session_mend(request, session, error) < 0)
		return 0;
	const Stack *stack = session->sandbox->stack;
	if (command_record_describe(stack->db, session->id, name, 0, false, commands, error) < 0 ||
	    capture_workspace(stack, &session->workspace, &(CaptureOptions){ .quick = true }, &request->caller,
			      &capture, error) < 0)
		return -1;
	int64_t last_ms = session->workspace.created_ms;
	JSON_FOREACH(command, commands)
		last_ms = MAX(last_ms, json_get_integer(command, "ended_ms"));
	ARRAY_FOREACH(change, &capture.changes)
		if (change->after.mtime.tv_sec > since_ms / SECOND_MS)
			return 0;
	return last_ms <= since_ms;
}

static int list_meant(Request *request, StringList *names, Error *error)
{
	_cleanup_(strlist_clear) StringList named = { 0 };
	const Json *words = json_get(request->params, "sessions");
	int64_t idle_ms = json_get_integer(request->params, "idle_ms");

	if (idle_ms && request->sandbox && !request->settings && request_load_settings(request, error) < 0)
		return -1;
	if (json_count(words) == 0)
		add_matches(request->sandbox, "*", &named);
	JSON_FOREACH(word, words)
		if (add_word(request, word->string, &named, error) < 0)
			return -1;
	ARRAY_FOREACH(name, &named) {
		int meant = idle_ms ? is_idle(request, *name, wall_ms() - idle_ms, error) : 1;

		if (meant < 0)
			return -1;
		if (meant)
			strlist_add(names, *name);
	}
	return 0;
}

int op_discard(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };

	if (list_meant(request, &names, error) < 0)
		return -1;
	if (grace_continues(request, &names, SIGTERM, op_discard))
		return REQUEST_PASSED_ON;
	ARRAY_FOREACH(name, &names)
		if (discard(request, *name, true, error) < 0)
			return error_context(error, "cannot discard %s", *name);
	json_set(request->result, "discarded", json_new_strings(&names));
	return 0;
}

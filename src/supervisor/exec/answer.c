#include "src/supervisor/exec/answer.h"

#include <signal.h>

#include "src/supervisor/exec/streams.h"
#include "src/supervisor/exec/transcript.h"
#include "src/supervisor/network/blocked.h"

#define OUTPUT_DEFAULT 16000
#define LINES_DEFAULT 200

static size_t amount(const Request *request, const char *name, size_t fallback)
{
	int64_t given = json_get_integer(request->params, name);

	return given > 0 ? (size_t)given : fallback;
}

static const char *status_of(const Json *command)
{
	if (!json_get(command, "exit_code"))
		return "running";
	if (json_get_boolean(command, "timed_out"))
		return "timed_out";
	return json_get_integer(command, "exit_code") == 0 ? "ok" : "error";
}

static char *note_on(const Json *command)
{
	const char *outcome = json_get_string(command, "outcome");

	if (!json_get(command, "exit_code") && text_equal(json_get_string(command, "state"), "ended"))
		return xstrdup("It has ended, and any changes are yet to be checked or published. write_command_stdin "
			       "waits for that.");
	if (!json_get(command, "exit_code"))
		return xstrdup("It still runs. write_command_stdin waits for it, or gives it input or EOF.");
	if (text_equal(outcome, "kept"))
		return xasprintf("Nothing was published. Its work is kept in the session %s: go on there and publish "
				 "it, or destroy it.",
				 json_get_string(command, "session"));
	if (!text_equal(outcome, "closed") || !json_get_boolean(command, "restorable") ||
	    json_get_boolean(command, "timed_out") || json_get(command, "limits_hit"))
		return NULL;
	if (json_get_integer(command, "exit_code") == 128 + SIGKILL)
		return xstrdup("It was killed, and its session is closed. Publishing or destroying a session ends its "
			       "commands.");
	return xstrdup("Its session is closed. Ignored files are never published: to keep build output between "
		       "commands, run them in one open session.");
}

static bool session_is_open(const Request *request, int64_t workspace, const Json *command)
{
	_cleanup_(session_unrefp) Session *session = session_find_id(request->sandbox, workspace);

	/* One that is about to be deleted is still listed. */
	return session && !text_equal(json_get_string(command, "outcome"), "closed");
}

/* One that waits for a host in vain may never end. */
static void add_blocked_so_far(const Request *request, int64_t workspace, Json *command)
{
	_cleanup_(session_unrefp) Session *session = session_find_id(request->sandbox, workspace);

	if (!session)
		return;
	blocked_tell(session, json_get_integer(command, "started_ms"), command);
	blocked_add_hints(command, session->name);
}

static void add_overlaps(Request *request, int64_t workspace)
{
	_cleanup_(session_unrefp) Session *session = session_find_id(request->sandbox, workspace);

	if (session)
		overlaps_tell(session, OVERLAPS_BRIEF, request->result);
}

/* All but the output. With @partial, there is more of that to read. */
static void retell_state(Request *request, int64_t workspace, bool partial)
{
	static const char *const unchanged[] = { "exit_code",	  "blocked",  "limits_hit", "published",
						 "publish_error", "warnings", "pid" };
	_cleanup_json_ Json *command = TAKE(request->result, json_new(JSON_OBJECT));
	_cleanup_free_ char *note = note_on(command);
	Json *result = request->result;

	if (!json_get(command, "exit_code"))
		add_blocked_so_far(request, workspace, command);
	json_set_string(result, "status", status_of(command));
	if (text_equal(status_of(command), "timed_out"))
		json_set_boolean(result, "timed_out", true);
	if (partial || !json_get(command, "exit_code"))
		json_set_string(result, "command_session_id", json_get_string(command, "id"));
	if (session_is_open(request, workspace, command))
		json_set_string(result, "workspace_session_id", json_get_string(command, "session"));
	if (note)
		json_set_string(result, "note", note);
	for (size_t i = 0; i < ARRAY_SIZE(unchanged); i++)
		if (json_get(command, unchanged[i]))
			json_set(result, unchanged[i], json_detach(command, unchanged[i]));
	if (request->operation->mutates && json_get(result, "workspace_session_id"))
		add_overlaps(request, workspace);
}

static void retell(Request *request, int64_t workspace, const Passage *passage)
{
	retell_state(request, workspace, passage->partial);
	Json *result = request->result;

	json_set_integer(result, "end_offset", (int64_t)passage->end_line);
	json_set_integer(result, "total_lines", (int64_t)passage->total_lines);
	/* Last, for the clients that cut long answers. */
	json_set(result, "output", json_new_bytes(buffer_text(&passage->text), passage->text.size));
}

static int open_transcript(const Request *request, int64_t workspace, uint32_t number, Transcript *transcript)
{
	_cleanup_free_ char *directory = launch_directory(request->sandbox, workspace);

	transcript->terminal = json_get_boolean(request->result, "terminal");
	transcript->running = !json_get(request->result, "exit_code");
	return log_reader_open(&transcript->log, directory, number);
}

static int unreadable(const Request *request, Error *error)
{
	return error_errno(error, "cannot read the output of %s", json_get_string(request->result, "id"));
}

int answer_with_news(Request *request, int64_t workspace, uint32_t number, Error *error)
{
	_cleanup_(transcript_close) Transcript transcript = { 0 };
	_cleanup_(passage_clear) Passage passage = { 0 };
	Db *db = request->sandbox->stack->db;
	bool first = request->operation->id == OPERATION_EXEC;
	uint64_t shown = 0;
	Error ignored;

	if (!first && command_record_get_shown(db, workspace, number, &shown, error) < 0)
		return -1;
	if (open_transcript(request, workspace, number, &transcript) < 0 ||
	    transcript_excerpt(&transcript, shown, amount(request, "max_output_bytes", OUTPUT_DEFAULT), &passage) < 0)
		return unreadable(request, error);
	/* If this cannot be stored, the next answer merely repeats some output. */
	if (passage.end_byte > shown && (!first || transcript.running))
		command_record_set_shown(db, workspace, number, passage.end_byte, &ignored);
	retell(request, workspace, &passage);
	return 0;
}

int answer_with_streams(Request *request, int64_t workspace, uint32_t number, Error *error)
{
	_cleanup_(streams_clear) Streams streams = { 0 };
	_cleanup_free_ char *directory = launch_directory(request->sandbox, workspace);

	if (streams_read(directory, number, amount(request, "max_output_bytes", OUTPUT_DEFAULT), &streams) < 0)
		return unreadable(request, error);
	retell_state(request, workspace, streams.dropped > 0);
	json_set_integer(request->result, "dropped", (int64_t)streams.dropped);
	json_set(request->result, "stdout", json_new_bytes(buffer_text(&streams.output), streams.output.size));
	json_set(request->result, "stderr", json_new_bytes(buffer_text(&streams.errors), streams.errors.size));
	return 0;
}

int answer_with_lines(Request *request, int64_t workspace, uint32_t number, Error *error)
{
	_cleanup_(transcript_close) Transcript transcript = { 0 };
	_cleanup_(passage_clear) Passage passage = { 0 };
	const LineRange range = {
		.first = (uint64_t)json_get_integer(request->params, "start_offset"),
		.skip_bytes = (uint64_t)json_get_integer(request->params, "skip_bytes"),
		.count = amount(request, "limit", LINES_DEFAULT),
	};

	if (open_transcript(request, workspace, number, &transcript) < 0 ||
	    transcript_lines(&transcript, &range, amount(request, "max_output_bytes", OUTPUT_DEFAULT), &passage) < 0)
		return unreadable(request, error);
	retell(request, workspace, &passage);
	json_set_integer(request->result, "start_offset", (int64_t)passage.start_line);
	return 0;
}

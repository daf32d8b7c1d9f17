/* The operations that tell where tracks stand: project.tasks, and project.verify, which first has them run. */
#include "src/base/text.h"
#include "src/mission/projects/board.h"
#include "src/mission/projects/operations.h"
#include "src/mission/projects/room.h"

#define TOOL_WAIT_MS (50 * SECOND_MS)

/* Escapes can make output several times as long. Its end is what tells. */
static void shorten_output(Json *receipt, size_t room)
{
	Json *output = json_get(receipt, "output");

	while (output->length > 0 && json_written_size(receipt) >= room) {
		size_t cut = utf8_cut_after(output->string, output->length / 4 + 1);

		output->length -= cut;
		memmove(output->string, output->string + cut, output->length + 1);
	}
}

static int add_in_full(const Board *board, const Track *track, size_t room, Json *result, Error *error)
{
	_cleanup_json_ Json *all = json_new(JSON_ARRAY);
	Json *described = board_describe_track(board, track, true, error);

	if (!described)
		return -1;
	room_append(&room, json_get(result, "tasks"), described);
	if (track_describe_receipts(board->db, track, true, all, error) < 0)
		return -1;
	if (json_count(all) > 0)
		shorten_output(json_at(all, 0), room);
	Json *receipts = json_set(result, "receipts", json_new(JSON_ARRAY));
	JSON_FOREACH(receipt, all)
		if (!room_append(&room, receipts, json_copy(receipt)))
			break;
	return 0;
}

static int add_named(const Board *board, const StringList *keys, size_t room, Json *result, Error *error)
{
	ARRAY_FOREACH(track, &board->tracks) {
		if (!strlist_contains(keys, track->key))
			continue;
		Json *described = board_describe_track(board, track, false, error);
		if (!described)
			return -1;
		if (!room_append(&room, json_get(result, "tasks"), described))
			return 1;
	}
	return 0;
}

static void add_verdict(const Board *board, const StringList *keys, Json *result)
{
	size_t count = 0;
	size_t satisfied = 0;
	bool verifying = false;

	ARRAY_FOREACH(track, &board->tracks) {
		if (keys && !strlist_contains(keys, track->key))
			continue;
		count++;
		satisfied += track->satisfied;
		verifying |= track_is_due(track);
	}
	json_set_boolean(result, "satisfied", count > 0 && satisfied == count);
	json_set_boolean(result, "verifying", verifying);
}

int tasks_answer(Request *request, const StringList *keys, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	_cleanup_board_ Board board = { 0 };
	Missions *missions = project_load_for(request, &project, error);
	const char *key = json_get_string(request->params, "task_key");
	const char *named = key ?: json_get_string(request->params, "after");
	Json *tasks = json_set(request->result, "tasks", json_new(JSON_ARRAY));
	size_t room = room_of(request);

	if (!missions || board_load(&board, missions, &project, error) < 0)
		return -1;
	const Track *track = track_list_find(&board.tracks, named);
	if (named && !track)
		return track_not_found(project.slug, named, error);
	add_verdict(&board, keys, request->result);
	size_t first = track ? (size_t)(track - board.tracks.items) + 1 : 0;
	int more = key	  ? add_in_full(&board, track, room, request->result, error)
		   : keys ? add_named(&board, keys, room, request->result, error)
			  : board_list_tracks(&board, first, &room, tasks, error);
	if (more > 0)
		room_note_more(request->result, tasks, "task_key");
	return MIN(more, 0);
}

/* INT64_MAX is for ever. */
static int64_t choose_wait(const Request *request)
{
	const Json *timeout = json_get(request->params, "timeout_ms");

	if (request->operation->id == OPERATION_PROJECT_TASKS)
		return json_get_integer(request->params, "wait_ms");
	if (timeout && timeout->type == JSON_INTEGER)
		return timeout->integer;
	return json_get_string(request->params, "confined_to") ? TOOL_WAIT_MS : INT64_MAX;
}

int op_project_tasks(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList keys = { 0 };
	const char *key = json_get_string(request->params, "task_key");
	int64_t wait_ms = choose_wait(request);
	int64_t deadline_ms = wait_ms == INT64_MAX ? 0 : request->arrived_us / 1000 + wait_ms;

	request_wait(request, &(Wait){ .resume = op_project_tasks,
				       .deadline_ms = deadline_ms,
				       .topic = request->supervisor->missions });
	if (key)
		strlist_add(&keys, key);
	json_free(json_detach(request->result, "next_after"));
	if (tasks_answer(request, key ? &keys : NULL, error) < 0)
		return -1;
	return json_get_boolean(request->result, "verifying") && (!deadline_ms || monotonic_ms() < deadline_ms)
		       ? REQUEST_PASSED_ON
		       : 0;
}

static int ask(Db *db, const char *slug, const char *key, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	_cleanup_track_ Track track = { 0 };

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    (key && track_load(db, slug, key, &track, error) < 0))
		return -1;
	if (key && !*track.command) {
		error_set(error, ERROR_USAGE, "the track %s has no acceptance command", key);
		return error_hint(error, "give it one with 'ephrun project plan %s'", slug);
	}
	return track_ask(db, slug, key, error) < 0 ? -1 : transaction_commit(&transaction, error);
}

int op_project_verify(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);

	if (!missions || ask(missions->db, project.slug, json_get_string(request->params, "task_key"), error) < 0)
		return -1;
	projects_proceed(missions);
	return op_project_tasks(request, error);
}

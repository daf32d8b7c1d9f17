#include "src/mission/projects/board.h"

#include "src/mission/events.h"
#include "src/mission/projects/room.h"
#include "src/supervisor/session.h"

#define LISTED_TEXT_MAX 300

static const char *const state_names[TRACK_STATE_COUNT] = {
	[TRACK_BLOCKED] = "blocked",	 [TRACK_READY] = "ready",
	[TRACK_ATTEMPTED] = "attempted", [TRACK_AWAITING_REVIEW] = "awaiting_review",
	[TRACK_SATISFIED] = "satisfied",
};

void board_clear(Board *board)
{
	track_list_clear(&board->tracks);
	attempt_list_clear(&board->attempts);
	free(board->standings);
	*board = (Board){ 0 };
}

static Standing *standing_of(const Board *board, const Track *track)
{
	return &board->standings[track - board->tracks.items];
}

static void count_attempt(Board *board, Sandbox *sandbox, const Attempt *attempt)
{
	const Track *track = attempt->track ? track_list_find(&board->tracks, attempt->track) : NULL;

	board->statuses[MIN(attempt->status, MISSION_INTERRUPTED)]++;
	if (!track)
		return;
	Standing *standing = standing_of(board, track);
	_cleanup_(session_unrefp) Session *open =
		sandbox && attempt->left_for_review ? session_find_id(sandbox, attempt->workspace) : NULL;
	standing->attempts++;
	standing->reviewable |= open != NULL;
	if (open || !standing->reviewable)
		standing->shown = attempt;
}

static TrackState derive_state(const Board *board, const Track *track)
{
	const Standing *standing = standing_of(board, track);

	if (track->satisfied)
		return TRACK_SATISFIED;
	ARRAY_FOREACH(key, &track->depends_on) {
		const Track *needed = track_list_find(&board->tracks, *key);

		if (!needed || !needed->satisfied)
			return TRACK_BLOCKED;
	}
	return standing->reviewable ? TRACK_AWAITING_REVIEW : standing->attempts > 0 ? TRACK_ATTEMPTED : TRACK_READY;
}

int board_load(Board *board, Missions *missions, const Project *project, Error *error)
{
	/* A project whose sandbox is gone can still be looked at. */
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = project_sandbox(missions, project, error);

	board->db = missions->db;
	/* In this order, a mission that is seen to have published has made its track due. */
	if (mission_list_attempts(board->db, project->slug, &board->attempts, error) < 0 ||
	    track_load_all(board->db, project->slug, &board->tracks, error) < 0)
		return -1;
	board->standings = xcalloc(board->tracks.count + 1, sizeof(Standing));
	ARRAY_FOREACH(attempt, &board->attempts)
		count_attempt(board, sandbox, attempt);
	ARRAY_FOREACH(track, &board->tracks) {
		TrackState state = derive_state(board, track);

		standing_of(board, track)->state = state;
		board->states[state]++;
	}
	return 0;
}

static void set_unless_empty(Json *json, const char *key, const char *text, bool full)
{
	_cleanup_free_ char *shown = text_cut(text, full ? SIZE_MAX : LISTED_TEXT_MAX);

	if (*text)
		json_set_string(json, key, shown);
}

Json *board_describe_track(const Board *board, const Track *track, bool full, Error *error)
{
	const Standing *standing = standing_of(board, track);
	_cleanup_json_ Json *receipts = json_new(JSON_ARRAY);
	_cleanup_json_ Json *criteria = full ? json_parse(track->criteria, strlen(track->criteria), error) : NULL;

	if ((full && !criteria) || track_describe_receipts(board->db, track, false, receipts, error) < 0)
		return NULL;
	Json *json = json_new(JSON_OBJECT);
	json_set_string(json, "task_key", track->key);
	json_set_string(json, "title", track->title);
	json_set_string(json, "state", state_names[standing->state]);
	set_unless_empty(json, "acceptance_command", track->command, full);
	json_set(json, "depends_on", json_new_strings(&track->depends_on));
	set_unless_empty(json, "prompt", full ? track->prompt : "", full);
	if (json_count(criteria) > 0)
		json_set(json, "acceptance_criteria", TAKE_POINTER(criteria));
	json_set_integer(json, "attempts", standing->attempts);
	if (standing->shown) {
		json_set_string(json, "mission_id", standing->shown->id);
		json_set_string(json, "mission_status", mission_status_name(standing->shown->status));
	}
	json_set_boolean(json, "verifying", track_is_due(track));
	set_unless_empty(json, "problem", track->problem, full);
	if (json_count(receipts) > 0)
		json_set(json, "receipt", json_copy(json_at(receipts, 0)));
	return json;
}

int board_list_tracks(const Board *board, size_t first, size_t *room, Json *list, Error *error)
{
	for (size_t i = first; i < board->tracks.count; i++) {
		Json *item = board_describe_track(board, &board->tracks.items[i], false, error);

		if (!item)
			return -1;
		if (!room_append(room, list, item))
			return 1;
	}
	return 0;
}

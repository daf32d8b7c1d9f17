/* A project as answers give it, and as its missions are told of it. */
#include "src/mission/control/control.h"
#include "src/mission/projects/board.h"
#include "src/mission/projects/decision.h"
#include "src/mission/projects/room.h"

#define CONTROLLER_TEXT_MAX 200
#define BRIEFED_DECISIONS_SIZE 8000

int project_describe_grant(Missions *missions, const Project *project, Json *json, Error *error)
{
	const Grant *grant = &project->grant;
	Spend spend;

	if (broker_spend(missions->supervisor, ACCOUNT_PROJECT, project->slug, &spend, error) < 0)
		return -1;
	Json *granted = json_set(json, "grant", json_new(JSON_OBJECT));
	json_set_string(granted, "merge_authority", grant->publishes ? "full" : "review-first");
	json_set_integer(granted, "budget_tokens", grant->budget.tokens);
	json_set_integer(granted, "budget_usd_millis", grant->budget.usd_millis);
	json_set_integer(granted, "parallel_missions", grant->parallel);
	json_set(granted, "repositories", json_new_strings(&grant->repositories));
	json_set(json, "usage", spend_describe(&spend));
	return 0;
}

static Json *describe_counts(const Board *board, int64_t open_decisions)
{
	Json *counts = json_new(JSON_OBJECT);

	json_set_integer(counts, "tasks", (int64_t)board->tracks.count);
	json_set_integer(counts, "satisfied", board->states[TRACK_SATISFIED]);
	json_set_integer(counts, "ready", board->states[TRACK_READY]);
	json_set_integer(counts, "awaiting_review", board->states[TRACK_AWAITING_REVIEW]);
	for (MissionStatus status = MISSION_PENDING; status <= MISSION_NEEDS_YOU; status++)
		json_set_integer(counts, mission_status_name(status), board->statuses[status]);
	json_set_integer(counts, "open_decisions", open_decisions);
	return counts;
}

/* Loads @board. */
static Json *describe(Missions *missions, const Project *project, Board *board, Error *error)
{
	_cleanup_json_ Json *json = json_new(JSON_OBJECT);
	_cleanup_free_ char *route = xasprintf(ROUTE_PREFIX "%s", project->slug);
	int64_t open_decisions;

	json_set_string(json, "slug", project->slug);
	json_set_string(json, "route", route);
	json_set_string(json, "objective", project->objective);
	json_set_string(json, "mode", project_mode_name(project->mode));
	if (*project->blocker)
		json_set_string(json, "blocker", project->blocker);
	if (*project->next_action)
		json_set_string(json, "next_action", project->next_action);
	json_set_string(json, "sandbox_id", project->sandbox_id);
	json_set_string(json, "checkout", project->checkout);
	json_set_integer(json, "created_ms", project->created_ms);
	json_set_integer(json, "updated_ms", project->updated_ms);
	if (project_describe_grant(missions, project, json, error) < 0 ||
	    board_load(board, missions, project, error) < 0 ||
	    decision_count_open(missions->db, project->slug, &open_decisions, error) < 0)
		return NULL;
	json_set(json, "counts", describe_counts(board, open_decisions));
	return TAKE_POINTER(json);
}

Json *project_describe(Missions *missions, const Project *project, Error *error)
{
	_cleanup_board_ Board board = { 0 };

	return describe(missions, project, &board, error);
}

int project_survey(Missions *missions, const Project *project, size_t room, Json *result, Error *error)
{
	_cleanup_board_ Board board = { 0 };
	Json *described = describe(missions, project, &board, error);
	const char *slug = project->slug;

	if (!described)
		return -1;
	room_spend(&room, json_set(result, "project", described));
	if (control_describe(missions->db, slug, CONTROLLER_TEXT_MAX, result, error) < 0)
		return -1;
	if (json_get(result, "controller"))
		room_spend(&room, json_get(result, "controller"));
	Json *decisions = json_set(result, "decisions", json_new(JSON_ARRAY));
	Json *tasks = json_set(result, "tasks", json_new(JSON_ARRAY));

	/* What needs the user comes first, but cannot crowd out the tracks. */
	size_t share = room / 2;
	int more_decisions = decision_list(missions->db, slug, DECISIONS_OPEN, 0, &share, decisions, error);
	room_spend(&room, decisions);
	int more_tasks = more_decisions < 0 ? -1 : board_list_tracks(&board, 0, &room, tasks, error);
	if (more_tasks >= 0 && !more_decisions)
		more_decisions = decision_list(missions->db, slug, DECISIONS_ANSWERED, 0, &room, decisions, error);
	if (more_tasks < 0 || more_decisions < 0)
		return -1;
	_cleanup_free_ char *hint = xasprintf(
		"not all fits here: 'ephrun project tasks %s' and 'ephrun project decisions %s' list all", slug, slug);
	if (more_tasks || more_decisions)
		json_set_string(result, "hint", hint);
	return 0;
}

static int brief_on_track(Db *db, const Mission *mission, Buffer *text, Error *error)
{
	_cleanup_track_ Track track = { 0 };

	if (track_load(db, mission->project, mission->track, &track, error) < 0)
		return -1;
	_cleanup_json_ Json *criteria = json_parse(track.criteria, strlen(track.criteria), error);
	buffer_printf(text, "Your work is an attempt on its track %s: %s\n", track.key, track.title);
	if (*track.prompt)
		buffer_printf(text, "%s\n", track.prompt);
	JSON_FOREACH(criterion, criteria)
		buffer_printf(text, "- %s\n", criterion->string);
	if (*track.command)
		buffer_printf(
			text,
			"The track is done only when this command passes on the merged result, in a fresh copy of "
			"the project:\n    %s\n",
			track.command);
	return criteria ? 0 : -1;
}

static int brief_on_decisions(Db *db, const char *slug, Buffer *text, Error *error)
{
	_cleanup_json_ Json *decisions = json_new(JSON_ARRAY);
	size_t room = BRIEFED_DECISIONS_SIZE;

	if (decision_list(db, slug, DECISIONS_ALL, 0, &room, decisions, error) < 0)
		return -1;
	if (json_count(decisions) > 0)
		buffer_append_text(text, "The project's decisions, newest first:\n");
	JSON_FOREACH(decision, decisions)
		buffer_printf(text, "- %s\n  %s%s\n", json_get_string(decision, "question"),
			      json_get(decision, "answer") ? "Decided: " : "Still open, and not yours to settle.",
			      json_get_string(decision, "answer") ?: "");
	return 0;
}

int project_brief(Missions *missions, const Mission *mission, Buffer *text, Error *error)
{
	_cleanup_project_ Project project = { 0 };

	if (!mission->project)
		return 0;
	if (project_load(missions->db, mission->project, &project, error) < 0)
		return -1;
	buffer_printf(text, "You work toward the project %s%s%s\n", project.slug,
		      *project.objective ? ", whose objective is: " : ".", project.objective);
	if (mission->track && brief_on_track(missions->db, mission, text, error) < 0)
		return -1;
	return brief_on_decisions(missions->db, project.slug, text, error);
}

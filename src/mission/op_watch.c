/* The operations that only look at missions: ls, show, logs and wait. */
#include "src/mission/describe.h"
#include "src/mission/events.h"
#include "src/mission/operations.h"
#include "src/mission/projects/room.h"
#include "src/supervisor/manage/confine.h"

#define LISTED_DEFAULT 50
/* For a model, whose client cuts long answers and gives up on slow ones. */
#define TOOL_LISTED_DEFAULT 20
#define TOOL_PAGE_SIZE 14000
#define TOOL_WAIT_MS (50 * SECOND_MS)
#define PAGE_SIZE_MAX MIB
#define STREAM_PAGE_SIZE (256 * KIB)

static bool is_tool_call(const Request *request)
{
	return json_get_string(request->params, "confined_to");
}

int op_mission_ls(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	const Json *params = request->params;
	const MissionFilter filter = {
		.project = json_get_string(params, "slug"),
		.track = json_get_string(params, "track"),
		.status = json_get_string(params, "status"),
		.older_than = json_get_string(params, "after"),
	};
	size_t limit = (size_t)json_get_integer(params, "limit")
			       ?: is_tool_call(request) ? TOOL_LISTED_DEFAULT
							: LISTED_DEFAULT;
	Json *items = json_set(request->result, "missions", json_new(JSON_ARRAY));
	size_t room = room_of(request);
	Error unreached;

	if (!missions_exist(request->supervisor))
		return 0;
	Missions *missions = missions_open(request->supervisor, error);
	if (!missions || mission_list(missions->db, &filter, &ids, error) < 0)
		return -1;
	ARRAY_FOREACH(id, &ids) {
		_cleanup_mission_ Mission mission = { 0 };

		if (mission_load(missions->db, *id, &mission, error) < 0 && error->code != ERROR_NOT_FOUND)
			return -1;
		if (!mission.id || confine_record(request, mission.sandbox_id, mission.checkout, &unreached) < 0)
			continue;
		if (json_count(items) == limit || !room_append(&room, items, mission_summarize(missions, &mission))) {
			room_note_more(request->result, items, "id");
			break;
		}
	}
	return 0;
}

int op_mission_show(Request *request, Error *error)
{
	_cleanup_mission_ Mission mission = { 0 };
	Missions *missions = mission_load_for(request, &mission, error);

	if (!missions)
		return -1;
	json_set(request->result, "mission", mission_describe(missions, &mission));
	return 0;
}

/* Readies the request to wait for news of missions. False if its time is up; INT64_MAX never is. */
static bool may_wait(Request *request, Handler *resume, int64_t wait_ms)
{
	int64_t deadline_ms = wait_ms == INT64_MAX ? 0 : request->arrived_us / 1000 + wait_ms;

	request_wait(request,
		     &(Wait){ .resume = resume, .deadline_ms = deadline_ms, .topic = request->supervisor->missions });
	return !deadline_ms || monotonic_ms() < deadline_ms;
}

int op_mission_wait(Request *request, Error *error)
{
	const Json *timeout = json_get(request->params, "timeout_ms");
	int64_t usual_ms = is_tool_call(request) ? TOOL_WAIT_MS : INT64_MAX;
	bool waits = may_wait(request, op_mission_wait,
			      timeout && timeout->type == JSON_INTEGER ? timeout->integer : usual_ms);
	_cleanup_mission_ Mission mission = { 0 };
	Missions *missions = mission_load_for(request, &mission, error);

	if (!missions)
		return -1;
	if (waits && mission_is_underway(&mission))
		return REQUEST_PASSED_ON;
	json_set(request->result, "mission", mission_describe(missions, &mission));
	return 0;
}

int op_mission_logs(Request *request, Error *error)
{
	bool waits = may_wait(request, op_mission_logs, json_get_integer(request->params, "wait_ms"));
	int64_t cursor = json_get_integer(request->params, "cursor");
	int64_t last = json_get_integer(request->params, "last_n");
	bool streams = json_get_boolean(request->params, "for_stream");
	_cleanup_mission_ Mission mission = { 0 };
	Missions *missions = mission_load_for(request, &mission, error);

	if (!missions || (last && mission_events_find_tail(missions, &mission, last, &cursor, error) < 0))
		return -1;
	if (waits && (streams || mission_is_underway(&mission)) && cursor == mission.progress.events_size)
		return REQUEST_PASSED_ON;
	Json *events = json_set(request->result, "events", json_new(JSON_ARRAY));
	Json *cursors = streams ? json_set(request->result, "cursors", json_new(JSON_ARRAY)) : NULL;
	size_t size = streams ? STREAM_PAGE_SIZE : is_tool_call(request) ? TOOL_PAGE_SIZE : PAGE_SIZE_MAX;
	if (streams)
		json_set_integer(request->result, "start", cursor);
	if (mission_events_read(missions, &mission, &cursor, size, events, cursors, error) < 0)
		return -1;
	json_set_integer(request->result, "cursor", cursor);
	json_set_boolean(request->result, "more", cursor < mission.progress.events_size);
	json_set_string(request->result, "status", mission_status_name(mission.status));
	return 0;
}

#include "src/mission/describe.h"

#include "src/mission/broker/broker.h"
#include "src/mission/directory/directory.h"
#include "src/mission/events.h"

#define SUMMARY_TEXT_MAX 200
#define ANSWER_MAX 8000
/* With its escapes, which a model's client counts. */
#define ANSWER_WRITTEN_MAX 10000

static void set_if_given(Json *json, const char *key, const char *text, size_t limit)
{
	_cleanup_free_ char *shortened = text ? text_cut(text, limit) : NULL;

	if (text)
		json_set_string(json, key, shortened);
}

Json *mission_summarize(const Missions *missions, const Mission *mission)
{
	_cleanup_free_ char *directory = directory_path(missions->supervisor, mission->id, "");
	Json *json = json_new(JSON_OBJECT);
	Spend spend;
	Error ignored;

	json_set_string(json, "id", mission->id);
	json_set_string(json, "status", mission_status_name(mission->status));
	set_if_given(json, "reason", mission->reason, SIZE_MAX);
	set_if_given(json, "detail", mission->detail, SUMMARY_TEXT_MAX);
	json_set_string(json, "title", mission->title);
	json_set_string(json, "agent", mission->agent);
	set_if_given(json, "model", json_get_string(mission->order, "model"), SIZE_MAX);
	set_if_given(json, "library_commit", json_get_string(mission->order, "library_commit"), SIZE_MAX);
	set_if_given(json, "slug", mission->project, SIZE_MAX);
	set_if_given(json, "track", mission->track, SIZE_MAX);
	json_set_string(json, "session", mission->progress.session);
	json_set_string(json, "sandbox_id", mission->sandbox_id);
	json_set_string(json, "directory", directory);
	json_set_integer(json, "created_ms", mission->created_ms);
	json_set_integer(json, "updated_ms", mission->updated_ms);
	json_set_integer(json, "turns", mission->progress.turn);
	if (mission->progress.revision)
		json_set_integer(json, "revision", mission->progress.revision);
	if (broker_spend(missions->supervisor, ACCOUNT_MISSION, mission->id, &spend, &ignored) == 0)
		json_set(json, "usage", spend_describe(&spend));
	return json;
}

static Json *describe_answer(const char *said)
{
	for (size_t limit = ANSWER_MAX;; limit /= 2) {
		_cleanup_free_ char *text = text_abridge(said, limit);
		_cleanup_json_ Json *answer = json_new_string(text);

		if (json_written_size(answer) <= ANSWER_WRITTEN_MAX)
			return TAKE_POINTER(answer);
	}
}

Json *mission_describe(const Missions *missions, const Mission *mission)
{
	Json *json = mission_summarize(missions, mission);
	int64_t waiting;
	Error ignored;

	set_if_given(json, "detail", mission->detail, SIZE_MAX);
	set_if_given(json, "hint", mission->hint, SIZE_MAX);
	if (mission->progress.said)
		json_set(json, "answer", describe_answer(mission->progress.said));
	set_if_given(json, "conversation", mission->progress.conversation, SIZE_MAX);
	json_set_string(json, "checkout", mission->checkout);
	if (mission_count_messages_waiting(missions->db, mission->id, &waiting, &ignored) == 0 && waiting > 0)
		json_set_integer(json, "messages_waiting", waiting);
	return json;
}

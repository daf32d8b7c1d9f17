/* project.plan: lays a call's tracks over those that there are, and keeps the outcome only if all of it is sound. */
#include "src/mission/control/control.h"
#include "src/mission/projects/acceptance.h"
#include "src/mission/projects/operations.h"
#include "src/supervisor/inside.h"
#include "src/supervisor/queue/checks.h"

#define TITLE_MAX 200
#define PROMPT_MAX 2000
#define CRITERIA_SIZE_MAX 2000
#define DEPENDENCIES_MAX 32

typedef struct Plan {
	Request *request;
	Db *db;
	const char *slug;
	const char *terms; /* for the commands that the call gives */
	TrackList tracks;
	StringList keys; /* that it adds or changes */
} Plan;

static void plan_clear(Plan *plan)
{
	track_list_clear(&plan->tracks);
	strlist_clear(&plan->keys);
}

static bool is_list(const Json *value)
{
	return value && value->type == JSON_ARRAY;
}

static int take_text(char **slot, const char *what, const char *text, size_t limit, Error *error)
{
	if (project_check_text(what, text, limit, error) < 0)
		return -1;
	if (text)
		replace_string(slot, xstrdup(text));
	return 0;
}

/* A call from inside is a controller's, which must not choose what the user's tracks are judged by. */
static int check_may_change_command(const Plan *plan, const Track *track, Error *error)
{
	if (!request_is_from_inside(plan->request) || !*track->command || track->by_controller)
		return 0;
	error_set(error, ERROR_FORBIDDEN, "the acceptance command of %s is the user's, and stays", track->key);
	return error_hint(error, "ask for the change with 'ephrun project decide %s'", plan->slug);
}

static int take_command(const Plan *plan, Track *track, const char *command, Error *error)
{
	if (!command)
		return 0;
	/* A shell would pass it. */
	if (!command[strspn(command, " \t\r\n")])
		command = "";
	bool changes = !text_equal(command, track->command);
	bool by_controller = request_is_from_inside(plan->request);
	if (by_controller && !changes)
		return 0;
	if (check_may_change_command(plan, track, error) < 0)
		return -1;
	track->by_controller = by_controller;
	/* A tool that repeats the user's command leaves it the user's terms. */
	if (changes || !json_get_string(plan->request->params, "confined_to"))
		replace_string(&track->terms, xstrdup(plan->terms));
	track->edition += changes;
	return take_text(&track->command, "an acceptance command", command, CHECK_BYTES_MAX, error);
}

static int take_dependencies(Track *track, const Json *keys, Error *error)
{
	if (!is_list(keys))
		return 0;
	if (json_count(keys) > DEPENDENCIES_MAX)
		return error_set(error, ERROR_LIMIT, "a track depends on at most %d others", DEPENDENCIES_MAX);
	strlist_clear(&track->depends_on);
	JSON_FOREACH(key, keys)
		if (*key->string)
			strlist_add_once(&track->depends_on, key->string);
	return 0;
}

static Track *add_track(Plan *plan, const char *key, Error *error)
{
	if (plan->tracks.count >= TRACKS_MAX) {
		error_set(error, ERROR_LIMIT, "a project has at most %d tracks", TRACKS_MAX);
		error_hint(error, "remove some, or make another project");
		return NULL;
	}
	Track *track = ARRAY_PUSH(&plan->tracks);
	*track = (Track){ .key = xstrdup(key),
			  .title = xstrdup(key),
			  .command = xstrdup(""),
			  .terms = xstrdup("{}"),
			  .prompt = xstrdup(""),
			  .criteria = xstrdup("[]") };
	return track;
}

static int take_task(Plan *plan, const Json *task, Error *error)
{
	_cleanup_(buffer_clear) Buffer criteria = { 0 };
	const char *key = json_get_string(task, "task_key");

	if (project_check_name("key", key, error) < 0)
		return -1;
	if (strlist_contains(&plan->keys, key))
		return error_set(error, ERROR_USAGE, "the track %s is given twice", key);
	strlist_add(&plan->keys, key);
	if (is_list(json_get(task, "acceptance_criteria")))
		json_write(&criteria, json_get(task, "acceptance_criteria"));
	Track *track = track_list_find(&plan->tracks, key) ?: add_track(plan, key, error);
	if (!track || take_text(&track->title, "a title", json_get_string(task, "title"), TITLE_MAX, error) < 0 ||
	    take_text(&track->prompt, "a track's prompt", json_get_string(task, "prompt"), PROMPT_MAX, error) < 0 ||
	    take_text(&track->criteria, "a list of criteria", criteria.data, CRITERIA_SIZE_MAX, error) < 0 ||
	    take_command(plan, track, json_get_string(task, "acceptance_command"), error) < 0 ||
	    take_dependencies(track, json_get(task, "depends_on"), error) < 0)
		return error_context(error, "cannot plan %s", key);
	return 0;
}

static int remove_track(Plan *plan, const char *key, Error *error)
{
	_cleanup_track_ Track track = { 0 };

	if (track_load(plan->db, plan->slug, key, &track, error) < 0)
		return error->code == ERROR_NOT_FOUND && plan->request->key.unanswered ? 0 : -1;
	if (check_may_change_command(plan, &track, error) < 0)
		return -1;
	return project_release_missions(plan->db, plan->slug, key, error) < 0 ? -1
									      : track_delete(plan->db, &track, error);
}

typedef enum Mark {
	MARK_UNSEEN,
	MARK_ON_PATH,
	MARK_SOUND,
} Mark;

/* @path has the keys by which the walk came to @track. */
static int check_order(const Plan *plan, const Track *track, Mark *marks, Buffer *path, Error *error)
{
	Mark *mark = &marks[track - plan->tracks.items];
	size_t before = path->size;

	if (*mark == MARK_SOUND)
		return 0;
	buffer_printf(path, "%s%s", before > 0 ? " -> " : "", track->key);
	if (*mark == MARK_ON_PATH) {
		error_set(error, ERROR_USAGE, "the dependencies form a cycle: %s", buffer_text(path));
		return error_hint(error, "take one of them out");
	}
	*mark = MARK_ON_PATH;
	ARRAY_FOREACH(key, &track->depends_on) {
		const Track *needed = track_list_find(&plan->tracks, *key);

		if (!needed) {
			error_set(error, ERROR_USAGE, "%s would depend on '%.100s', which would be no track of %s",
				  track->key, *key, plan->slug);
			return error_hint(error, "plan that first, or change what %s depends on", track->key);
		}
		if (check_order(plan, needed, marks, path, error) < 0)
			return -1;
	}
	*mark = MARK_SOUND;
	buffer_truncate(path, before);
	return 0;
}

static int check_and_save(const Plan *plan, Error *error)
{
	_cleanup_free_ Mark *marks = xcalloc(plan->tracks.count + 1, sizeof(Mark));
	_cleanup_(buffer_clear) Buffer path = { 0 };

	ARRAY_FOREACH(track, &plan->tracks)
		if (check_order(plan, track, marks, &path, error) < 0 ||
		    (strlist_contains(&plan->keys, track->key) && track_save(plan->db, plan->slug, track, error) < 0))
			return -1;
	return 0;
}

static int carry_out(Missions *missions, Plan *plan, Error *error)
{
	HOLD(&missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };
	const Json *params = plan->request->params;

	if (transaction_begin(&transaction, plan->db, COMMIT_DURABLE, error) < 0)
		return -1;
	JSON_FOREACH(key, json_get(params, "remove"))
		if (remove_track(plan, key->string, error) < 0)
			return -1;
	if (track_load_all(plan->db, plan->slug, &plan->tracks, error) < 0 ||
	    (json_get_string(params, "task_key") && take_task(plan, params, error) < 0))
		return -1;
	JSON_FOREACH(task, json_get(params, "tasks"))
		if (take_task(plan, task, error) < 0)
			return -1;
	return check_and_save(plan, error) < 0 ? -1 : transaction_commit(&transaction, error);
}

static int check_call(const Json *params, Error *error)
{
	_cleanup_(terms_clear) Terms asked = { 0 };
	bool has_tasks = json_count(json_get(params, "tasks")) > 0;

	if (!has_tasks && !json_get_string(params, "task_key") && json_count(json_get(params, "remove")) == 0)
		return error_set(error, ERROR_USAGE, "name a track to add, change or remove");
	terms_from_json(params, &asked);
	if (terms_are_empty(&asked) || has_tasks || json_get_string(params, "acceptance_command"))
		return 0;
	error_set(error, ERROR_USAGE, "network, limits, mounts and images go with an acceptance command");
	return error_hint(error, "give --accept too; the same command keeps its receipts");
}

static void warn_of_missing_commands(const Plan *plan)
{
	const char *first = NULL;
	size_t count = 0;

	ARRAY_FOREACH(track, &plan->tracks)
		if (!*track->command && strlist_contains(&plan->keys, track->key) && count++ == 0)
			first = track->key;
	if (first)
		caller_warn(&plan->request->caller, "%s%s cannot be satisfied without an acceptance command", first,
			    count > 1 ? " and more" : "");
}

int op_project_plan(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);

	if (!missions || check_call(request->params, error) < 0 ||
	    control_check_server(request, missions->db, project.slug, error) < 0)
		return -1;
	_cleanup_free_ char *terms = acceptance_take_terms(missions, &project, request->params, error);
	_cleanup_(plan_clear)
		Plan plan = { .request = request, .db = missions->db, .slug = project.slug, .terms = terms };
	if (!terms || carry_out(missions, &plan, error) < 0)
		return -1;
	project_announce(missions, &project, "project.planned", NULL);
	warn_of_missing_commands(&plan);
	return tasks_answer(request, &plan.keys, error);
}

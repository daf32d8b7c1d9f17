/* The operations on a project's own record and on its decisions, and the routes of all. */
#include "src/catalog/access.h"
#include "src/mission/control/control.h"
#include "src/mission/events.h"
#include "src/mission/projects/decision.h"
#include "src/mission/projects/operations.h"
#include "src/mission/projects/room.h"
#include "src/supervisor/inside.h"
#include "src/supervisor/manage/confine.h"

#define LISTED_TEXT_MAX 200

static ProjectStatus read_status(const Json *params)
{
	return (ProjectStatus){
		.mode = json_get_string(params, "mode"),
		.blocker = json_get_string(params, "blocker"),
		.next_action = json_get_string(params, "next_action"),
		.objective = json_get_string(params, "objective"),
	};
}

static int announce_and_answer(Request *request, const char *event, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);

	if (!missions)
		return -1;
	project_announce(missions, &project, event, project_mode_name(project.mode));
	Json *described = project_describe(missions, &project, error);
	if (!described)
		return -1;
	json_set(request->result, "project", described);
	return 0;
}

static int check_vacancy(Db *db, const char *slug, Error *error)
{
	_cleanup_(strlist_clear) StringList slugs = { 0 };

	if (project_list(db, NULL, &slugs, error) < 0)
		return -1;
	if (strlist_contains(&slugs, slug)) {
		error_set(error, ERROR_EXISTS, "there is a project %s already", slug);
		return error_hint(error, "choose another slug, or see it with 'ephrun project show %s'", slug);
	}
	if (slugs.count < PROJECTS_MAX)
		return 0;
	error_set(error, ERROR_LIMIT, "there are %d projects, which is the most", PROJECTS_MAX);
	return error_hint(error, "delete some with 'ephrun project rm'");
}

static int insert(const Request *request, Db *db, const Project *project, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	const ProjectStatus status = read_status(request->params);
	const char *operation = request->operation_id.text;

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0)
		return -1;
	int made = project_was_made_by(db, project->slug, operation, error);
	if (made != 0)
		return MIN(made, 0);
	if (check_vacancy(db, project->slug, error) < 0 || project_insert(db, project, operation, error) < 0 ||
	    project_set_status(db, project->slug, &status, error) < 0 || project_save_grant(db, project, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

/* All projects share one set of slugs. A tenant has its own part of it, so that it cannot learn which others are taken.
 */
static int check_slug(const Request *request, const char *slug, Error *error)
{
	const char *tenant = access_tenant(request_access(request));
	const char *rest = tenant ? text_after(slug, tenant) : NULL;

	if (tenant && (!rest || rest != strrchr(slug, '.'))) {
		error_set(error, ERROR_USAGE, "the slug of a project of the tenant %s is '%s.NAME', with no other dot",
			  tenant, tenant);
		return error_hint(error, "try '%s.%.*s'", tenant, (int)MIN(strcspn(slug, "."), 40), slug);
	}
	return project_check_name("slug", slug, error);
}

static int op_project_create(Request *request, Error *error)
{
	const Sandbox *sandbox = request->sandbox;
	_cleanup_project_ Project project = {
		.slug = xstrdup(json_get_string(request->params, "slug")),
		.sandbox_id = xstrdup(sandbox->id),
		.checkout = xstrdup(sandbox_checkout(sandbox) ?: ""),
	};
	LayerList head;

	if (check_slug(request, project.slug, error) < 0 || grant_amend(request, &project.grant, error) < 0 ||
	    sandbox_check_alive(sandbox, error) < 0 || stack_read_head(sandbox->stack, &project.seen, &head, error) < 0)
		return -1;
	Missions *missions = missions_open(request->supervisor, error);
	if (!missions || variables_seal(request, NULL, &project.sealed, error) < 0 ||
	    insert(request, missions->db, &project, error) < 0)
		return -1;
	return announce_and_answer(request, "project.created", error);
}

static Json *summarize(Missions *missions, Project *project, Error *error)
{
	char **const texts[] = { &project->objective, &project->blocker, &project->next_action };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		replace_string(texts[i], text_cut(*texts[i], LISTED_TEXT_MAX));
	return project_describe(missions, project, error);
}

static int op_project_ls(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList slugs = { 0 };
	Json *items = json_set(request->result, "projects", json_new(JSON_ARRAY));
	size_t room = room_of(request);
	Error unreached;

	if (!missions_exist(request->supervisor))
		return 0;
	Missions *missions = missions_open(request->supervisor, error);
	if (!missions || project_list(missions->db, json_get_string(request->params, "after"), &slugs, error) < 0)
		return -1;
	ARRAY_FOREACH(slug, &slugs) {
		_cleanup_project_ Project project = { 0 };

		if (project_load(missions->db, *slug, &project, error) < 0 && error->code != ERROR_NOT_FOUND)
			return -1;
		if (!project.slug || confine_record(request, project.sandbox_id, project.checkout, &unreached) < 0)
			continue;
		Json *item = summarize(missions, &project, error);
		if (!item)
			return -1;
		if (!room_append(&room, items, item)) {
			room_note_more(request->result, items, "slug");
			break;
		}
	}
	return 0;
}

static int op_project_show(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);

	return missions ? project_survey(missions, &project, room_of(request), request->result, error) : -1;
}

/* Under the missions' lock, no mission is between its admission and its start. */
static int save_status(const Request *request, Missions *missions, Project *project, const ProjectStatus *status,
		       Error *error)
{
	HOLD(&missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, missions->db, COMMIT_DURABLE, error) < 0 ||
	    project_load(missions->db, project->slug, project, error) < 0 ||
	    (request_is_from_inside(request) && project_check_open_to_sessions(project, error) < 0) ||
	    project_set_status(missions->db, project->slug, status, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

static int op_project_status(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);
	const ProjectStatus status = read_status(request->params);
	bool has_words = status.blocker || status.next_action || status.objective;
	bool changes = status.mode || has_words;

	if (!missions || (has_words && control_check_server(request, missions->db, project.slug, error) < 0) ||
	    (changes && save_status(request, missions, &project, &status, error) < 0))
		return -1;
	return announce_and_answer(request, changes ? "project.status" : NULL, error);
}

int project_release_missions(Db *db, const char *slug, const char *track, Error *error)
{
	_cleanup_(attempt_list_clear) AttemptList attempts = { 0 };

	if (mission_list_attempts(db, slug, &attempts, error) < 0)
		return -1;
	ARRAY_FOREACH(attempt, &attempts) {
		if (track && !text_equal(attempt->track, track))
			continue;
		if (attempt->status == MISSION_PENDING || attempt->status == MISSION_ACTIVE) {
			error_set(error, ERROR_BUSY, "the mission %s of %s is %s", attempt->id, track ?: slug,
				  mission_status_name(attempt->status));
			return error_hint(error, "wait for it, or run 'ephrun mission cancel %s'", attempt->id);
		}
		if (mission_link(db, attempt->id, track ? slug : NULL, NULL, error) < 0)
			return -1;
	}
	return 0;
}

static int forget(Missions *missions, const char *slug, Error *error)
{
	HOLD(&missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, missions->db, COMMIT_DURABLE, error) < 0 ||
	    project_release_missions(missions->db, slug, NULL, error) < 0 ||
	    project_delete(missions->db, slug, error) < 0 || transaction_commit(&transaction, error) < 0)
		return -1;
	broker_forget(missions->supervisor, ACCOUNT_PROJECT, slug);
	return 0;
}

static int op_project_rm(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);

	json_set_string(request->result, "slug", json_get_string(request->params, "slug"));
	if (!missions)
		return error->code == ERROR_NOT_FOUND && request->key.unanswered ? 0 : -1;
	if (forget(missions, project.slug, error) < 0)
		return -1;
	project_announce(missions, &project, "project.deleted", NULL);
	return 0;
}

static Json *save_decision(const Request *request, Db *db, const char *slug, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	const Json *params = request->params;
	const Decision decision = { json_get_string(params, "question"), json_get_string(params, "rationale"),
				    json_get_string(params, "kind"), json_get_string(params, "answer") };

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    control_check_server(request, db, slug, error) < 0)
		return NULL;
	_cleanup_json_ Json *saved =
		decision.question
			? decision_add(db, slug, &decision, request->operation_id.text, error)
			: decision_answer(db, slug, json_get_string(params, "decision"), decision.answer, error);
	if (json_get(saved, "answer") && !request_is_from_inside(request) &&
	    control_note_answer(db, slug, saved, error) < 0)
		return NULL;
	return saved && transaction_commit(&transaction, error) == 0 ? TAKE_POINTER(saved) : NULL;
}

/* Also project.answer. */
static int op_project_decide(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);
	Json *decision = missions ? save_decision(request, missions->db, project.slug, error) : NULL;

	if (!decision)
		return -1;
	json_set(request->result, "decision", decision);
	project_announce(missions, &project, json_get(decision, "answer") ? "decision.answered" : "decision.opened",
			 json_get_string(decision, "question"));
	return 0;
}

static int op_project_decisions(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = project_load_for(request, &project, error);
	const char *status = json_get_string(request->params, "status");
	const char *after = json_get_string(request->params, "after");
	DecisionFilter filter = !status			     ? DECISIONS_ALL
				: text_equal(status, "open") ? DECISIONS_OPEN
							     : DECISIONS_ANSWERED;
	Json *items = json_set(request->result, "decisions", json_new(JSON_ARRAY));
	size_t room = room_of(request);
	int64_t before = 0;

	if (!missions)
		return -1;
	if (after && (!parse_integer(after, &before) || before <= 0))
		return error_set(error, ERROR_USAGE, "'%.100s' is not the id of a decision", after);
	int more = decision_list(missions->db, project.slug, filter, before, &room, items, error);
	if (more > 0)
		room_note_more(request->result, items, "id");
	return MIN(more, 0);
}

const Route project_routes[OPERATION_COUNT] = {
	[OPERATION_PROJECT_CREATE] = { op_project_create, .creates = true },
	[OPERATION_PROJECT_LS] = { op_project_ls },
	[OPERATION_PROJECT_SHOW] = { op_project_show },
	[OPERATION_PROJECT_STATUS] = { op_project_status },
	[OPERATION_PROJECT_GRANT_SHOW] = { op_project_grant_show },
	[OPERATION_PROJECT_GRANT] = { op_project_grant },
	[OPERATION_PROJECT_PLAN] = { op_project_plan },
	[OPERATION_PROJECT_TASKS] = { op_project_tasks },
	[OPERATION_PROJECT_VERIFY] = { op_project_verify },
	[OPERATION_PROJECT_DECIDE] = { op_project_decide },
	[OPERATION_PROJECT_ANSWER] = { op_project_decide },
	[OPERATION_PROJECT_DECISIONS] = { op_project_decisions },
	[OPERATION_PROJECT_LINK] = { op_project_link },
	[OPERATION_PROJECT_RM] = { op_project_rm },
};

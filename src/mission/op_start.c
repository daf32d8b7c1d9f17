/* mission.start: checks what is asked for, and records it. A runner does the rest. */
#include "src/base/file.h"
#include "src/mission/agents/agents.h"
#include "src/mission/broker/forge_name.h"
#include "src/mission/charter.h"
#include "src/mission/describe.h"
#include "src/mission/directory/directory.h"
#include "src/mission/events.h"
#include "src/mission/library/library.h"
#include "src/mission/operations.h"
#include "src/mission/projects/projects.h"
#include "src/mission/schedule.h"
#include "src/mission/variables.h"
#include "src/supervisor/queue/checks.h"
#include "src/supervisor/session_terms.h"

#define TITLE_MAX 72
#define TIMEOUT_DEFAULT_MS (12 * HOUR_MS)
#define STALL_DEFAULT_MS (30 * MINUTE_MS)

int mission_check_message(const char *text, Error *error)
{
	if (!text[strspn(text, " \t\r\n")])
		return error_set(error, ERROR_USAGE, "the message for the agent is empty");
	if (strlen(text) <= MISSION_MESSAGE_MAX)
		return 0;
	error_set(error, ERROR_LIMIT, "a message for an agent holds at most %d bytes", MISSION_MESSAGE_MAX);
	return error_hint(error, "put the rest in a file of the project, and name that");
}

static char *choose_title(const char *given, const char *prompt)
{
	const char *text = given && given[strspn(given, " \t\r\n")] ? given : prompt;

	text += strspn(text, " \t\r\n");
	size_t length = strcspn(text, "\r\n");

	if (length <= TITLE_MAX)
		return xstrndup(text, length);
	return xasprintf("%.*s...", (int)utf8_cut_before(text, TITLE_MAX - 3), text);
}

/* What the call leaves out is settled now, so that the record says all that holds for the mission. */
static int add_defaults(const Supervisor *supervisor, const Settings *settings, Json *order, Error *error)
{
	int64_t timeout_ms = TIMEOUT_DEFAULT_MS;
	int64_t stall_ms = STALL_DEFAULT_MS;

	ARRAY_FOREACH(line, &settings->extension_lines) {
		int64_t *time = text_equal(line->key, "timeout") ? &timeout_ms
				: text_equal(line->key, "stall") ? &stall_ms
								 : NULL;

		if (text_equal(line->section, "missions") && (!time || !parse_duration(line->value, time)))
			return missions_bad_setting(supervisor, line, "'timeout = 12h' or 'stall = 30m'", error);
	}
	if (!json_get(order, "timeout_ms"))
		json_set_integer(order, "timeout_ms", timeout_ms);
	if (!json_get(order, "stall_ms"))
		json_set_integer(order, "stall_ms", stall_ms);
	return 0;
}

int mission_check_settings(Supervisor *supervisor, const Settings *settings, Error *error)
{
	_cleanup_json_ Json *order = json_new(JSON_OBJECT);

	return add_defaults(supervisor, settings, order, error);
}

static Json *take_order(const Request *request)
{
	static const char *const left_out[] = { "prompt", "env",  "granted_env", "environment", "idempotency_key",
						"wait",	  "slug", "track",	 "confined_to", "access" };
	Json *order = json_new(JSON_OBJECT);

	JSON_FOREACH(member, request->params)
		if (member->type != JSON_NULL)
			json_set(order, member->key, json_copy(member));
	for (size_t i = 0; i < ARRAY_SIZE(left_out); i++)
		json_free(json_detach(order, left_out[i]));
	if (request->directory)
		json_set_string(order, "directory", request->directory);
	return order;
}

/* So that a mistake is told to the caller, and does not become a mission that has failed. */
static int check_terms(Request *request, const Mission *mission, Error *error)
{
	_cleanup_(terms_clear) Terms asked = { 0 };
	_cleanup_(terms_clear) Terms terms = { 0 };
	_cleanup_(session_unrefp) Session *rival = session_find(request->sandbox, mission->progress.session);

	if (rival) {
		error_set(error, ERROR_EXISTS, "there is a session %s already", rival->name);
		return error_hint(error, "a mission has a session of its own: choose another name, or none");
	}
	JSON_FOREACH(item, json_get(request->params, "env"))
		if (!*item->string || *item->string == '=')
			return error_set(error, ERROR_USAGE, "--env needs NAME or NAME=VALUE");
	mission_add_terms(mission, &asked);
	/* Its agent has no login, which would keep it on this machine and raise its risk. */
	replace_string(&asked.mission, xstrdup(mission->id));
	if (json_get_boolean(mission->order, "may_publish")) {
		error_set(error, ERROR_USAGE, "a mission cannot publish from inside");
		return error_hint(error, "use --publish, or give its project the merge authority 'full'");
	}
	return session_terms_choose(request, &asked, &terms, error);
}

/* Else a check that cannot be used would be found only once the agent has done all of its work. */
static int check_own_check(Request *request, const Mission *mission, Error *error)
{
	_cleanup_(strlist_clear) StringList checks = { 0 };
	const char *check = json_get_string(mission->order, "check");

	if (!check)
		return 0;
	if (json_get_boolean(mission->order, "review") ||
	    (!mission->project && !json_get_boolean(mission->order, "publish")))
		caller_warn(&request->caller,
			    "the check is for a publish by the mission itself, so it will not be run");
	return checks_list(request, check, &checks, error);
}

static int check_grant(Missions *missions, const Mission *mission, Error *error)
{
	_cleanup_(grant_clear) Grant grant = { 0 };
	const char *slug = mission->project;

	if (project_admit(missions, mission, error) == ADMISSION_NEVER ||
	    (slug && grant_load(missions, slug, &grant, error) < 0))
		return -1;
	if (slug && json_get_boolean(mission->order, "publish") && !grant.publishes) {
		error_set(error, ERROR_FORBIDDEN, "the grant of %s leaves each mission's work for review", slug);
		return error_hint(error, "leave --publish out");
	}
	JSON_FOREACH(repository, slug ? json_get(mission->order, "repositories") : NULL) {
		_cleanup_free_ char *name = repository_spell(repository->string, error);

		if (!name)
			return -1;
		if (strlist_contains(&grant.repositories, name))
			continue;
		error_set(error, ERROR_FORBIDDEN, "the grant of %s does not name %.200s", slug, repository->string);
		return error_hint(error, "add it with 'ephrun project grant %s --repository'", slug);
	}
	return charter_check_budget(missions, mission, error);
}

static int record(Request *request, Missions *missions, const Mission *mission, Error *error)
{
	_cleanup_(strlist_clear) StringList pending = { 0 };
	const char *operation = request->operation_id.text;
	HOLD(&missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (mission_list(missions->db, &(MissionFilter){ .status = "pending" }, &pending, error) < 0 ||
	    check_grant(missions, mission, error) < 0)
		return -1;
	if (pending.count >= MISSIONS_PENDING_MAX) {
		error_set(error, ERROR_LIMIT, "%d missions are pending, which is the most", MISSIONS_PENDING_MAX);
		return error_hint(error, "wait for some, or cancel them");
	}
	if (transaction_begin(&transaction, missions->db, COMMIT_DURABLE, error) < 0 ||
	    mission_insert(missions->db, mission, operation, json_get_string(request->params, "idempotency_key"),
			   error) < 0 ||
	    mission_add_message(missions->db, mission->id, json_get_string(request->params, "prompt"), operation,
				error) < 0 ||
	    transaction_commit(&transaction, error) < 0)
		return -1;
	mission_note(missions, mission, "pending");
	return 0;
}

static char *create(Request *request, Missions *missions, Error *error)
{
	const Json *params = request->params;
	const char *prompt = json_get_string(params, "prompt");
	_cleanup_(profile_clear) Profile profile = { 0 };
	_cleanup_mission_ Mission mission = {
		.id = xasprintf("m-%s", random_hex(10).text),
		.sandbox_id = xstrdup(request->sandbox->id),
		.checkout = xstrdup(sandbox_checkout(request->sandbox) ?: ""),
		.title = choose_title(json_get_string(params, "title"), prompt),
		.project = xstrdup_or_null(json_get_string(params, "slug")),
		.track = xstrdup_or_null(json_get_string(params, "track")),
		.order = take_order(request),
		.created_ms = wall_ms(),
	};

	mission.progress.session = xstrdup(json_get_string(params, "session") ?: mission.id);
	if (mission_check_message(prompt, error) < 0 ||
	    add_defaults(request->supervisor, request->settings, mission.order, error) < 0 ||
	    profile_load(&request->settings->profiles, json_get_string(params, "agent"), &profile, error) < 0 ||
	    agents_check(&profile, json_get_string(params, "model"), error) < 0)
		return NULL;
	mission.agent = xstrdup(profile.name);
	if (check_terms(request, &mission, error) < 0 || check_own_check(request, &mission, error) < 0 ||
	    library_choose(request, mission.order, error) < 0 ||
	    variables_seal(request, &profile, &mission.sealed, error) < 0)
		return NULL;
	_cleanup_close_ int making = directory_create(request->supervisor, &mission, prompt, error);
	if (making < 0)
		return NULL;
	if (record(request, missions, &mission, error) == 0)
		return TAKE_POINTER(mission.id);
	directory_remove(request->supervisor, mission.id);
	return NULL;
}

int op_mission_start(Request *request, Error *error)
{
	Missions *missions = missions_open(request->supervisor, error);
	_cleanup_mission_ Mission mission = { 0 };
	_cleanup_free_ char *id = NULL;

	if (!missions || sandbox_check_alive(request->sandbox, error) < 0 || charter_check_slug(request, error) < 0 ||
	    mission_find_made(missions->db, request->sandbox->id, request->operation_id.text,
			      json_get_string(request->params, "idempotency_key"), &id, error) < 0)
		return -1;
	if (!id && !(id = create(request, missions, error)))
		return -1;
	schedule_review(missions);
	if (mission_load(missions->db, id, &mission, error) < 0)
		return -1;
	json_set(request->result, "mission", mission_describe(missions, &mission));
	return 0;
}

/* project.say and project.log. */
#include "src/mission/charter.h"
#include "src/mission/control/control.h"
#include "src/mission/control/controller.h"
#include "src/mission/control/conversation.h"
#include "src/mission/control/operations.h"
#include "src/mission/projects/project.h"
#include "src/mission/projects/room.h"
#include "src/supervisor/inside.h"

#define LAST_DEFAULT 20

/* `slug` may be a route, which the answer has in any case. */
static Missions *load_addressee(Request *request, Project *project, Error *error)
{
	const char *given = json_get_string(request->params, "slug");
	_cleanup_free_ char *slug = xstrdup(text_after(given, ROUTE_PREFIX) ?: given);
	_cleanup_free_ char *route = xasprintf(ROUTE_PREFIX "%s", slug);

	json_set_string(request->params, "slug", slug);
	json_set_string(request->result, "route", route);
	return project_load_for(request, project, error);
}

static Sender sender_of(const Request *request)
{
	if (request_is_from_inside(request))
		return SENDER_CONTROLLER;
	return json_get_string(request->params, "confined_to") ? SENDER_COORDINATOR : SENDER_USER;
}

int control_check_server(const Request *request, Db *db, const char *slug, Error *error)
{
	_cleanup_controller_ ProjectController controller = { 0 };
	_cleanup_(terms_clear) Terms needed = { 0 };
	_cleanup_free_ char *holder = xasprintf("the controller of %s", slug);

	if (controller_load(db, slug, &controller, error) < 0)
		return -1;
	terms_from_json(json_get(controller.order, "granted_terms"), &needed);
	/* A mission has those of the grant instead. */
	if (json_get(controller.order, "agent"))
		strlist_clear(&needed.repositories);
	if (charter_check_token(request, holder, &needed, &controller.sealed, error) < 0)
		return -1;
	return charter_check_server(request, holder, &needed, error);
}

static int post(Missions *missions, const char *slug, const Delivery *delivery, Delivered *delivered, Error *error)
{
	HOLD(&missions->lock);
	_cleanup_transaction_ Transaction transaction = { 0 };
	Db *db = missions->db;

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
	    conversation_deliver(db, slug, delivery, delivered, error) < 0)
		return -1;
	if (!delivered->repeated && delivery->sender != SENDER_CONTROLLER &&
	    controller_wake(db, slug, WAKE_MESSAGE, delivery->sender == SENDER_USER, error) < 0)
		return -1;
	return transaction_commit(&transaction, error);
}

int op_project_say(Request *request, Error *error)
{
	_cleanup_project_ Project project = { 0 };
	Missions *missions = load_addressee(request, &project, error);
	const char *text = json_get_string(request->params, "text");
	const Delivery delivery = { sender_of(request), text, NULL, request->operation_id.text };
	Delivered delivered = { 0 };

	if (!missions || project_check_text("a message", text, DELIVERY_TEXT_MAX, error) < 0 ||
	    control_check_server(request, missions->db, project.slug, error) < 0)
		return -1;
	if (!text[strspn(text, " \t\r\n")])
		return error_set(error, ERROR_USAGE, "the message is empty");
	if (post(missions, project.slug, &delivery, &delivered, error) < 0)
		return -1;
	project_announce(missions, &project, delivered.steered ? "project.status" : NULL, NULL);
	if (*delivered.ignored.message)
		caller_warn(&request->caller, "%s", delivered.ignored.message);
	json_set_integer(request->result, "id", delivered.number);
	return 0;
}

bool control_may_wait(Request *request, Handler *resume)
{
	int64_t deadline_ms = request->arrived_us / 1000 + json_get_integer(request->params, "wait_ms");

	request_wait(request,
		     &(Wait){ .resume = resume, .deadline_ms = deadline_ms, .topic = request->supervisor->missions });
	return monotonic_ms() < deadline_ms;
}

int op_project_log(Request *request, Error *error)
{
	bool waits = control_may_wait(request, op_project_log);
	_cleanup_project_ Project project = { 0 };
	Missions *missions = load_addressee(request, &project, error);
	const Json *given = json_get(request->params, "after");
	Json *list = json_set(request->result, "deliveries", json_new(JSON_ARRAY));
	int64_t last;

	if (!missions || conversation_last(missions->db, project.slug, &last, error) < 0)
		return -1;
	int64_t count = json_get_integer(request->params, "last_n") ?: LAST_DEFAULT;
	int64_t after = given && given->type == JSON_INTEGER ? given->integer : MAX(last - count, 0);
	if (waits && last <= after)
		return REQUEST_PASSED_ON;
	int more = conversation_read(missions->db, project.slug, after, room_of(request), list, error);
	const Json *newest = json_count(list) > 0 ? json_at(list, json_count(list) - 1) : NULL;
	json_set_integer(request->result, "cursor", newest ? json_get_integer(newest, "id") : last);
	json_set_boolean(request->result, "more", more > 0);
	return MIN(more, 0);
}

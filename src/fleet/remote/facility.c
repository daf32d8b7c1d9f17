#include "src/fleet/remote/facility.h"

#include <signal.h>

#include "src/base/file.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/remote/line.h"
#include "src/fleet/remote/mission_home.h"
#include "src/fleet/remote/news.h"
#include "src/fleet/remote/order.h"
#include "src/fleet/remote/owner.h"
#include "src/fleet/remote/standin.h"
#include "src/supervisor/command.h"
#include "src/supervisor/home_user.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/network/blocked.h"
#include "src/supervisor/network/gateway.h"

/* The core's facilities leave such a session alone, so the steps below call those of theirs that it needs. */
static int resolve(Request *request, Terms *terms, Error *error)
{
	static const Facility *const checks[] = { &limits_facility, &network_facility, &ports_facility,
						  &home_user_facility };

	if (!terms->node)
		return 0;
	if (order_check(terms, error) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (checks[i]->resolve(request, terms, error) < 0)
			return -1;
	return 0;
}

static void follow_running(Session *session, Tether *tether)
{
	_cleanup_free_ char *directory = launch_directory(session->sandbox, session->id);
	HOLD(&session->sandbox->lock);
	HOLD(&tether->lock);

	ARRAY_FOREACH(command, &session->commands)
		if (!(*command)->record.ended)
			line_resume_log(tether_follow(tether, (*command)->record.number), directory);
}

static int attach(Session *session, bool found, Error *error)
{
	if (!session->terms.node)
		return 0;
	Tether *tether = tether_of(session);

	tether->inherited = session->last_command;
	tether->session = session_ref(session);
	tether->address = json_new(JSON_OBJECT);
	mirror_address(session, tether->address);
	/* The anchor's gateway holds the URLs and the host's ports, and starts when one of those is wanted. */
	session->network = xmalloc(sizeof(Network));
	*session->network = (Network){ .resolver = -1, .watch = -1 };
	tether_choose_inlets(tether, NULL);
	follow_running(session, tether);
	if (line_start(tether, error) < 0 || inside_facility.attach(session, found, error) < 0 ||
	    limits_facility.attach(session, found, error) < 0)
		return -1;
	session->limits.paused = standin_was_paused(tether);
	return ports_facility.attach(session, found, error);
}

static void detach(Session *session, bool ends)
{
	if (!session->terms.node)
		return;
	Tether *tether = tether_of(session);

	ports_facility.detach(session, ends);
	network_disconnect(session);
	limits_facility.detach(session, ends);
	if (ends)
		unlinkat(tether->directory, RUNNING, 0);
	bool unheard = ends && tether->address && !tether_stop(tether, !session->closed && !session->ephemeral);
	HOLD(&tether->lock);
	/* The twin of a closed one is stopped as it is let go. */
	tether->stop_due = unheard && !session->closed;
	tether->over = true;
	tether_wake(tether);
}

static int amend_twin(Session *session, const Terms *next, Error *error)
{
	Tether *tether = tether_of(session);
	_cleanup_json_ Json *params = tether_params(tether);
	_cleanup_json_ Json *former = order_write(&session->terms);
	_cleanup_(buffer_clear) Buffer before = { 0 };
	_cleanup_(buffer_clear) Buffer after = { 0 };

	json_write(&before, former);
	json_write(&after, json_set(params, "order", order_write(next)));
	if (text_equal(buffer_text(&before), buffer_text(&after)))
		return 0;
	if (tether_await_line(tether, error) < 0)
		return -1;
	_cleanup_json_ Json *answer =
		tether_call(tether, (LinkCall){ .method = METHOD_AMEND, .params = params }, error);
	if (!answer)
		return error_context(error, "on the node %s", tether->node);
	return json_get_boolean(answer, "stopped") ? AMEND_NEEDS_RESTART : 0;
}

static int amend(Session *session, const Terms *next, Error *error)
{
	if (!session->terms.node)
		return 0;
	int result = amend_twin(session, next, error);

	if (result != 0)
		return result;
	result = ports_facility.amend(session, next, error);
	if (result == 0)
		result = limits_facility.amend(session, next, error);
	if (result == 0)
		return inside_facility.amend(session, next, error);
	/* The twin has the new terms, and must go back. */
	const Terms former = session->terms;
	session->terms = *next;
	amend_twin(session, &former, &(Error){ 0 });
	session->terms = former;
	return result;
}

/* This comes before the command's record, so a retry after a failure here is free to run it. */
static int admit(Request *request, Session *session, _unused_ StringList *variables, Error *error)
{
	_cleanup_(strlist_clear) StringList unwanted = { 0 };

	if (!session->terms.node)
		return 0;
	if (limits_facility.admit(request, session, &unwanted, error) < 0 ||
	    inside_facility.admit(request, session, &unwanted, error) < 0)
		return -1;
	session->network->deaths = 0;
	return standin_prepare(tether_of(session), &request->caller, error);
}

static void wake(Session *session)
{
	if (session->terms.node)
		network_tend(session);
}

/* `ls` goes on to count its changes. */
static void describe(Session *session, Json *item)
{
	Error ignored;

	if (!session->terms.node)
		return;
	json_set_string(item, "node", session->terms.node);
	if (!node_answers(session->sandbox->supervisor, session->terms.node) ||
	    mirror_fetch(session, false, &ignored) < 0)
		json_set_boolean(item, "unreachable", true);
	json_set_integer(item, "disk_bytes", (int64_t)mirror_disk_bytes(session));
}

static Json *take_remarks(Tether *tether, uint32_t number)
{
	HOLD(&tether->lock);
	Followed *command = tether_find(tether, number);

	if (!command)
		return NULL;
	command->concluded = true;
	return TAKE_POINTER(command->record);
}

static void tell_blocked(Session *session, const CommandRecord *record, const Json *remarks, Json *outcome)
{
	session->network->has_log = true;
	blocked_conclude(session, record, outcome);
	if (json_get(outcome, "blocked") || json_count(json_get(remarks, "blocked")) == 0)
		return;
	Json *item = json_append(json_set(outcome, "blocked", json_new(JSON_ARRAY)), json_new(JSON_OBJECT));
	json_set(item, "message", json_copy(json_at(json_get(remarks, "blocked"), 0)));
	json_set_integer(item, "time_ms", record->end.ended_ms);
}

static bool has_company(Session *session)
{
	HOLD(&session->sandbox->lock);

	return session->sandbox->sessions.count > 1 && !session->ephemeral && !session_is_hidden(session);
}

static void conclude(Session *session, const CommandRecord *record, Json *outcome)
{
	if (!session->terms.node)
		return;
	_cleanup_json_ Json *remarks = session->runtime ? take_remarks(tether_of(session), record->number) : NULL;
	Json *warnings = json_get(outcome, "warnings") ?: json_set(outcome, "warnings", json_new(JSON_ARRAY));
	CommandRecord plain = *record;
	Error error;

	/* The worker has put what it ran into in words. */
	plain.end.limits_hit = 0;
	limits_facility.conclude(session, &plain, outcome);
	JSON_FOREACH(warning, json_get(remarks, "warnings"))
		json_append(warnings, json_copy(warning));
	for (Limit limit = 0; limit < LIMIT_TTL; limit++) {
		_cleanup_free_ char *name = xasprintf("limit.%s", limit_words[limit]);

		if (record->end.limits_hit & LIMIT_BIT(limit))
			journal_note(session->sandbox, &(Event){ .name = name, .session = session->name });
	}
	if (session->runtime)
		tell_blocked(session, record, remarks, outcome);
	if (mission_home_fetch(session, &error) < 0)
		json_append(warnings, json_new_string(error.message));
	if (json_count(warnings) == 0)
		json_free(json_detach(outcome, "warnings"));
	/* Whoever hears of a command that ended with its run must find the session stopped, as at home. */
	if (remarks && record->end.signal == SIGKILL)
		on_a_node.catch_up(session);
	/* So that it and the others hear of overlaps. */
	if (remarks && has_company(session))
		mirror_fetch(session, false, &error);
}

static void closed(Session *session)
{
	if (session->terms.node)
		mirror_release(session);
}

const Facility owner_facility = {
	.resolve = resolve,
	.attach = attach,
	.detach = detach,
	.amend = amend,
	.admit = admit,
	.wake = wake,
	.describe = describe,
	.conclude = conclude,
	.closed = closed,
};

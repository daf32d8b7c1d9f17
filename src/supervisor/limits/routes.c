/* The operations on a session's limits: limit, extend, pause and resume. */
#include "runtime/bounds.h"
#include "src/base/clock.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/limits/lifetime.h"
#include "src/supervisor/limits/limits.h"
#include "src/supervisor/session_terms.h"
#include "src/supervisor/usage/meter.h"

/* Each limit, as --lift and as results name it. */
static const struct {
	const char *word;
	const char *member;
	size_t offset;
} limits[] = {
	{ "memory", "memory_bytes", offsetof(Terms, memory_bytes) },
	{ "cpus", "cpu_millis", offsetof(Terms, cpu_millis) },
	{ "pids", "pids", offsetof(Terms, pids) },
	{ "disk", "disk_limit_bytes", offsetof(Terms, disk_bytes) },
	{ "ttl", "ttl_ms", offsetof(Terms, ttl_ms) },
};

static int64_t *limit_in(Terms *terms, size_t index)
{
	return (int64_t *)((char *)terms + limits[index].offset);
}

static Session *acquire(Request *request, Error *error)
{
	const char *name = json_get_string(request->params, "session");

	json_set_string(request->result, "session", name);
	return session_acquire(request->sandbox, name, error);
}

static void note(const Request *request, const Session *session, const char *name)
{
	journal_note(session->sandbox,
		     &(Event){ .name = name, .operation = request->caller.operation, .session = session->name });
}

static void set_if_known(Json *object, const char *key, int64_t value)
{
	if (value > 0)
		json_set_integer(object, key, value);
}

static void describe_limits(Session *session, Json *result)
{
	const CgroupLimits ceilings = ceilings_for(&session->sandbox->supervisor->cgroups, &(Terms){ 0 });
	int cgroup = session->runtime ? runtime_cgroup(session->runtime) : -1;
	const CgroupStrikes strikes = cgroup_strikes(cgroup);

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		set_if_known(result, limits[i].member, *limit_in(&session->terms, i));
	set_if_known(result, "stops_ms", limits_expiry(session));
	set_if_known(result, "default_memory_bytes", ceilings.memory_bytes);
	set_if_known(result, "default_pids", ceilings.pids);
	if (cgroup < 0)
		return;
	_cleanup_free_ char *path = cgroup_path(cgroup);
	json_set_string(result, "cgroup", path);
	json_set_integer(result, "oom_kills", strikes.oom_kills);
	json_set_integer(result, "refused_forks", strikes.refused_forks);
}

/* Has @next end @more_ms after @from_ms. A time that is too long stays so, for the facility to refuse. */
static void move_end(const Session *session, Terms *next, int64_t from_ms, int64_t more_ms)
{
	next->ttl_ms = MAX(from_ms - session->workspace.created_ms, 0) + MIN(more_ms, INT64_MAX / 2);
	if (next->given_ttl_ms == 0)
		next->given_ttl_ms = session->terms.ttl_ms;
}

static int read_changes(const Request *request, const Session *session, Terms *next, Error *error)
{
	_cleanup_(strlist_clear) StringList lifted = { 0 };

	json_get_strings(request->params, "lift", &lifted);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		int64_t asked = json_get_integer(request->params, limits[i].member);
		bool lifts = strlist_contains(&lifted, limits[i].word);

		if (asked && lifts)
			return error_set(error, ERROR_USAGE, "--%s cannot come with --lift %s", limits[i].word,
					 limits[i].word);
		if (asked || lifts)
			*limit_in(next, i) = asked;
	}
	if (json_get_integer(request->params, "ttl_ms"))
		move_end(session, next, wall_ms(), next->ttl_ms);
	if (next->ttl_ms == 0)
		next->given_ttl_ms = 0;
	return 0;
}

static int op_limit(Request *request, Error *error)
{
	_cleanup_session_ Session *session = acquire(request, error);

	if (!session)
		return -1;
	_cleanup_(terms_clear) Terms next = terms_copy(&session->terms);
	if (read_changes(request, session, &next, error) < 0)
		return -1;
	if (!terms_equal(&next, &session->terms)) {
		if (session_terms_replace(request, session, &next, error) < 0)
			return error_context(error, "cannot change the limits of %s", session->name);
		note(request, session, "session.limited");
	}
	describe_limits(session, request->result);
	return 0;
}

static int op_extend(Request *request, Error *error)
{
	_cleanup_session_ Session *session = acquire(request, error);

	if (!session)
		return -1;
	if (session->terms.ttl_ms == 0) {
		error_set(error, ERROR_USAGE, "the session %s has no time to live, and so never runs out",
			  session->name);
		return error_hint(error, "'ephrun limit %s --ttl TIME' gives it one", session->name);
	}
	_cleanup_(terms_clear) Terms next = terms_copy(&session->terms);
	move_end(session, &next, MAX(limits_expiry(session), wall_ms()), json_get_integer(request->params, "time_ms"));
	if (session_terms_replace(request, session, &next, error) < 0)
		return error_context(error, "cannot extend %s", session->name);
	note(request, session, "session.extended");
	json_set_integer(request->result, "stops_ms", limits_expiry(session));
	return 0;
}

int limits_pause(const Request *request, Session *session, bool paused, Error *error)
{
	if (paused && session->terms.isolation == ISOLATION_MICROVM) {
		error_set(error, ERROR_UNSUPPORTED, "%s is a microvm session, whose guest cannot be paused",
			  session->name);
		return error_hint(error, "end its commands with 'ephrun kill %s'", session->name);
	}
	if ((paused ? runtime_pause : runtime_unpause)(session->runtime, error) < 0)
		return error_context(error, "cannot %s %s", paused ? "pause" : "resume", session->name);
	session->limits.paused = paused;
	note(request, session, paused ? "session.paused" : "session.resumed");
	HOLD(&session->sandbox->lock);
	meter_wake(session);
	return 0;
}

static int set_paused(Request *request, bool paused, Error *error)
{
	_cleanup_session_ Session *session = acquire(request, error);

	if (!session)
		return -1;
	session_reap(session);
	bool changes = session->limits.paused != paused;
	json_set_boolean(request->result, "changed", changes);
	if (!changes)
		return 0;
	if (!session->runtime) {
		error_set(error, ERROR_USAGE, "the session %s is stopped, so there is nothing to pause", session->name);
		return -1;
	}
	return limits_pause(request, session, paused, error);
}

static int op_pause(Request *request, Error *error)
{
	return set_paused(request, true, error);
}

static int op_resume(Request *request, Error *error)
{
	return set_paused(request, false, error);
}

const Route limits_routes[OPERATION_COUNT] = {
	[OPERATION_LIMIT] = { op_limit },
	[OPERATION_EXTEND] = { op_extend, .leaves_no_trace = true },
	[OPERATION_PAUSE] = { op_pause, .needs_no_settings = true },
	[OPERATION_RESUME] = { op_resume, .needs_no_settings = true },
	[OPERATION_SESSION_LIST] = { op_session_list, .needs_no_settings = true, PERMIT("workspace_session_id") },
	[OPERATION_SESSION_RENEW] = { op_session_renew, PERMIT("workspace_session_id", "lifetime_ms") },
	[OPERATION_SESSION_SUSPEND] = { op_session_suspend, PERMIT("workspace_session_id") },
};

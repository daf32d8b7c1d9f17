/* Carries a session's limits through its life. */
#include "src/supervisor/facility.h"

#include <signal.h>

#include "runtime/bounds.h"
#include "src/base/clock.h"
#include "src/supervisor/command.h"
#include "src/supervisor/limits/limits.h"
#include "src/supervisor/usage/meter.h"

#define TTL_MAX_DAYS 3650

static const CgroupTree *tree_of(const Session *session)
{
	return &session->sandbox->supervisor->cgroups;
}

/* Counted from the session's making, the end needs no record of its own, and saying --ttl again does not move it. */
static int64_t expiry_under(const Session *session, const Terms *terms)
{
	return terms->ttl_ms > 0 ? session->workspace.created_ms + terms->ttl_ms : 0;
}

int64_t limits_expiry(const Session *session)
{
	return expiry_under(session, &session->terms);
}

bool limits_have_expired(const Session *session)
{
	return session->terms.ttl_ms > 0 && limits_expiry(session) <= wall_ms();
}

static int resolve(Request *request, Terms *terms, Error *error)
{
	if (terms->ttl_ms > TTL_MAX_DAYS * DAY_MS)
		return error_set(error, ERROR_USAGE, "a time to live is at most %d days", TTL_MAX_DAYS);
	return terms->node ? 0 : ceilings_check(&request->supervisor->cgroups, terms, error);
}

static int equip(const Site *site, Runtime *runtime, Error *error)
{
	return ceilings_impose(&site->sandbox->supervisor->cgroups, &site->launch->terms, runtime, error);
}

static int attach(Session *session, bool found, Error *error)
{
	LimitState *state = &session->limits;

	state->paused = runtime_was_paused(session->runtime);
	state->watches_disk = session->terms.disk_bytes > 0 && !session->terms.node;
	state->noted = cgroup_strikes(found ? runtime_cgroup(session->runtime) : -1);
	/* One that starts when its time is up is there to be read or published, and admits no command. */
	if (found || session->terms.ttl_ms == 0 || limits_have_expired(session))
		return 0;
	return runtime_set_expiry(session->runtime, limits_expiry(session), error);
}

static void detach(Session *session, _unused_ bool ends)
{
	session->limits.paused = false;
}

static int check_time_is_left(const Session *session, const Terms *next, Error *error)
{
	if (next->ttl_ms == 0 || expiry_under(session, next) > wall_ms())
		return 0;
	error_set(error, ERROR_LIMIT, "the time to live of the session %s, %s from when it was made, is over",
		  session->name, format_duration(next->ttl_ms).text);
	return error_hint(error, "its files are kept; publish it, or give it more with 'ephrun extend %s TIME'",
			  session->name);
}

static int amend_cgroup(const Session *session, const Terms *next, Error *error)
{
	const CgroupLimits former = ceilings_for(tree_of(session), &session->terms);
	const CgroupLimits limits = ceilings_for(tree_of(session), next);
	int cgroup = runtime_cgroup(session->runtime);
	Error ignored;

	if (session->terms.node || memcmp(&former, &limits, sizeof(limits)) == 0)
		return 0;
	/* A supervisor that had no cgroups started it. */
	if (cgroup < 0)
		return AMEND_NEEDS_RESTART;
	if (cgroup_set_limits(cgroup, &limits, error) == 0)
		return 0;
	cgroup_set_limits(cgroup, &former, &ignored);
	return -1;
}

static int amend(Session *session, const Terms *next, Error *error)
{
	bool moves_expiry = next->ttl_ms != session->terms.ttl_ms;

	if (moves_expiry && check_time_is_left(session, next, error) < 0)
		return -1;
	int result = amend_cgroup(session, next, error);
	if (result != 0)
		return result;
	if (moves_expiry && runtime_set_expiry(session->runtime, expiry_under(session, next), error) < 0)
		return -1;
	session->limits.watches_disk = next->disk_bytes > 0 && !next->node;
	if (next->disk_bytes != session->terms.disk_bytes)
		session->limits.tolerated_bytes = 0;
	return 0;
}

static int admit(_unused_ Request *request, Session *session, _unused_ StringList *variables, Error *error)
{
	if (check_time_is_left(session, &session->terms, error) < 0) {
		/* It may have been started just for this command. */
		if (commands_running(session, NULL) == 0)
			session_stop(session);
		return -1;
	}
	if (session->limits.paused) {
		error_set(error, ERROR_BUSY, "the session %s is paused", session->name);
		return error_hint(error, "run 'ephrun resume %s' first", session->name);
	}
	disk_admit(session);
	return 0;
}

static void describe(Session *session, Json *item)
{
	if (session->limits.paused)
		json_set_string(item, "state", "paused");
	if (session->terms.ttl_ms > 0)
		json_set_integer(item, "stops_ms", limits_expiry(session));
}

static void conclude(Session *session, const CommandRecord *record, Json *outcome)
{
	uint32_t hit = record->end.limits_hit;

	if (hit)
		ceilings_note_strikes(session);
	/* With no supervisor to tell, init leaves without a word; and a node may lose its last one. */
	if ((!session->runtime || session->terms.node) && limits_have_expired(session) &&
	    record->end.signal == SIGKILL) {
		hit |= LIMIT_BIT(LIMIT_TTL);
		command_describe_limits(outcome, hit);
	}
	/* A short command is over before the meter has looked. */
	if (session->terms.disk_bytes > 0 && !session->terms.node) {
		int64_t bytes = meter_disk_bytes(session, session->limits.tolerated_bytes > 0);

		disk_enforce(session, bytes);
		hit |= bytes > session->terms.disk_bytes ? LIMIT_BIT(LIMIT_DISK) : 0;
	}
	limits_tell(session, hit, outcome);
}

const Facility limits_facility = {
	.resolve = resolve,
	.equip = equip,
	.attach = attach,
	.detach = detach,
	.amend = amend,
	.admit = admit,
	.describe = describe,
	.conclude = conclude,
};

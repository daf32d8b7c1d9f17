/*
 * Has each track that is due verified. It stays due in the record until its receipt is there, so the next supervisor
 * does what a crash cut short. A project's tracks run one at a time, and so their receipts come in the order of head.
 */
#include <inttypes.h>
#include <poll.h>

#include "src/base/fault.h"
#include "src/mission/control/control.h"
#include "src/mission/projects/acceptance.h"

#define VERIFIERS_MAX 8
#define RETRY_MS SECOND_MS

typedef struct Verifier {
	Missions *missions;
	char *slug;
} Verifier;

/* 0 if the track has changed meanwhile. */
static int record(Missions *missions, const char *slug, const Track *track, const Receipt *receipt, const char *problem,
		  Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	Db *db = missions->db;

	if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0)
		return -1;
	int current = track_is_current(db, track, error);
	if (current <= 0)
		return current;
	if (track_settle(db, track, receipt, problem, error) < 0 ||
	    control_note_receipt(db, slug, track, receipt, problem, error) < 0)
		return -1;
	return transaction_commit(&transaction, error) < 0 ? -1 : 1;
}

static void verify(Missions *missions, const Project *project, const Track *track)
{
	_cleanup_(receipt_clear) Receipt receipt = { 0 };
	Error problem;
	Error error;
	bool ran = acceptance_run(missions, project, track, &receipt, &problem) == 0;
	int recorded = 0;

	FAULT_POINT("track.verified");
	/* As on a full disk. To run the command again would not help. */
	for (bool logged = false; !missions_are_exiting(missions); logged = true) {
		recorded = record(missions, project->slug, track, ran ? &receipt : NULL, problem.message, &error);
		if (recorded >= 0)
			break;
		if (!logged)
			supervisor_log("cannot record the verification of %s: %s", track->key, error.message);
		poll(NULL, 0, RETRY_MS);
	}
	if (recorded <= 0)
		return;
	_cleanup_free_ char *detail = ran ? xasprintf("%s, on revision %" PRId64, track->key, receipt.revision)
					  : xasprintf("%s: %s", track->key, problem.message);
	const char *name = !ran ? "track.unverified" : receipt_passed(&receipt) ? "track.passed" : "track.failed";
	project_announce(missions, project, name, detail);
}

static void unlist(Missions *missions, const char *slug)
{
	_cleanup_(strlist_clear) StringList all = { 0 };
	HOLD(&missions->lock);

	all = TAKE_STRUCT(missions->verifying);
	ARRAY_FOREACH(other, &all)
		if (!text_equal(*other, slug))
			strlist_add(&missions->verifying, *other);
}

/* One track for each job, so that other projects get their turn. */
static void run(void *argument)
{
	_cleanup_free_ Verifier *verifier = argument;
	_cleanup_free_ char *slug = verifier->slug;
	_cleanup_project_ Project project = { 0 };
	_cleanup_track_ Track track = { 0 };
	Missions *missions = verifier->missions;
	Supervisor *supervisor = missions->supervisor;
	Error error;

	jobs_step_aside(supervisor->jobs);
	int due = project_load(missions->db, slug, &project, &error) < 0
			  ? -1
			  : track_load_due(missions->db, slug, &track, &error);
	bool broken = due < 0 && error.code != ERROR_NOT_FOUND;
	if (broken)
		supervisor_log("cannot verify the tracks of %s: %s", slug, error.message);
	if (due > 0)
		verify(missions, &project, &track);
	unlist(missions, slug);
	if (!broken)
		projects_proceed(missions);
	jobs_step_in(supervisor->jobs);
	supervisor->holds--;
	supervisor_want_tick(supervisor);
}

void projects_proceed(Missions *missions)
{
	_cleanup_(strlist_clear) StringList due = { 0 };
	HOLD(&missions->lock);
	Error error;

	if (missions_are_exiting(missions))
		return;
	if (track_list_due_projects(missions->db, &due, &error) < 0)
		supervisor_log("cannot find the tracks to verify: %s", error.message);
	ARRAY_FOREACH(slug, &due) {
		if (missions->verifying.count >= VERIFIERS_MAX || strlist_contains(&missions->verifying, *slug))
			continue;
		Verifier *verifier = xmalloc(sizeof(Verifier));
		*verifier = (Verifier){ missions, xstrdup(*slug) };
		strlist_add(&missions->verifying, *slug);
		missions->supervisor->holds++;
		jobs_add(missions->supervisor->jobs, JOB_INTERNAL, run, verifier);
	}
}

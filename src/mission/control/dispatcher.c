/*
 * Gives a job to each controller that is due, and never two to one project. While any is due later, one more job is
 * the clock, and keeps the supervisor from exiting as idle. Its state is under the missions' lock.
 */
#include "src/mission/control/control.h"
#include "src/mission/control/run.h"

#define RUNS_MAX 64
#define RETRY_MS (5 * SECOND_MS)

typedef struct Errand {
	Missions *missions;
	char *slug;
} Errand;

static void dispatch(Missions *missions);

static void add_job(Missions *missions, void (*job)(void *), void *argument)
{
	missions->supervisor->holds++;
	jobs_add(missions->supervisor->jobs, JOB_INTERNAL, job, argument);
}

static void end_job(Supervisor *supervisor)
{
	jobs_step_in(supervisor->jobs);
	supervisor->holds--;
	supervisor_want_tick(supervisor);
}

/* Or until there is news. By the wall clock, time in which the machine sleeps counts too. */
static void sleep_until(Missions *missions, int64_t end_ms)
{
	const struct timespec end = { .tv_sec = end_ms / SECOND_MS, .tv_nsec = end_ms % SECOND_MS * 1000000 };

	pthread_cond_clockwait(&missions->control.news, &missions->lock, CLOCK_REALTIME, &end);
}

static void release(Missions *missions, const char *slug, bool pauses)
{
	_cleanup_(strlist_clear) StringList all = { 0 };
	int64_t end_ms = monotonic_ms() + RETRY_MS;
	HOLD(&missions->lock);

	while (pauses && !missions_are_exiting(missions) && monotonic_ms() < end_ms)
		lock_wait_ms(&missions->control.news, &missions->lock, end_ms - monotonic_ms());
	all = TAKE_STRUCT(missions->control.busy);
	ARRAY_FOREACH(other, &all)
		if (!text_equal(*other, slug))
			strlist_add(&missions->control.busy, *other);
	dispatch(missions);
}

static void run_errand(void *argument)
{
	_cleanup_free_ Errand *errand = argument;
	_cleanup_free_ char *slug = errand->slug;
	Missions *missions = errand->missions;
	Error error;

	jobs_step_aside(missions->supervisor->jobs);
	/* As on a full disk. The record stays as it is, for a later try. */
	bool broken = run_perform(missions, slug, &error) < 0 && error.code != ERROR_NOT_FOUND;
	if (broken)
		supervisor_log("cannot run the controller of %s: %s", slug, error.message);
	release(missions, slug, broken);
	end_job(missions->supervisor);
}

static void keep_time(Missions *missions)
{
	HOLD(&missions->lock);

	while (!missions_are_exiting(missions) && missions->control.alarm_ms != NEVER) {
		if (wall_ms() < missions->control.alarm_ms)
			sleep_until(missions, missions->control.alarm_ms);
		else
			dispatch(missions);
	}
	missions->control.has_clock = false;
}

static void run_clock(void *argument)
{
	Missions *missions = argument;

	jobs_step_aside(missions->supervisor->jobs);
	keep_time(missions);
	end_job(missions->supervisor);
}

static void dispatch(Missions *missions)
{
	_cleanup_(strlist_clear) StringList due = { 0 };
	StringList *busy = &missions->control.busy;
	Error error;

	pthread_cond_broadcast(&missions->control.news);
	if (missions_are_exiting(missions))
		return;
	if (controller_list_due(missions->db, wall_ms(), &due, &missions->control.alarm_ms, &error) < 0) {
		supervisor_log("cannot find the controllers that are due: %s", error.message);
		missions->control.alarm_ms = wall_ms() + RETRY_MS;
	}
	ARRAY_FOREACH(slug, &due) {
		if (busy->count >= RUNS_MAX || strlist_contains(busy, *slug))
			continue;
		Errand *errand = xmalloc(sizeof(Errand));
		*errand = (Errand){ missions, xstrdup(*slug) };
		strlist_add(busy, *slug);
		add_job(missions, run_errand, errand);
	}
	if (missions->control.alarm_ms != NEVER && !missions->control.has_clock) {
		missions->control.has_clock = true;
		add_job(missions, run_clock, missions);
	}
}

void control_proceed(Missions *missions)
{
	HOLD(&missions->lock);

	dispatch(missions);
}

void control_stop(Missions *missions)
{
	HOLD(&missions->lock);

	pthread_cond_broadcast(&missions->control.news);
}

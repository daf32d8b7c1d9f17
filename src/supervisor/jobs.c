#include "src/supervisor/jobs.h"

#include <errno.h>
#include <malloc.h>
#include <sys/queue.h>

#include "src/base/clock.h"
#include "src/base/memory.h"
#include "src/base/shortage.h"
#include "src/supervisor/lock.h"

#define WORKERS_MAX 256
#define REQUEST_WORKERS_MAX 128
#define WORKER_IDLE_SECONDS 5
#define LONG_WAIT_MS 20
/* Each is a thread. Past this many, those that wait for a lock keep their places. */
#define ASIDE_MAX 2048

typedef struct Job {
	void (*run)(void *argument);
	void *argument;
	JobKind kind;
	STAILQ_ENTRY(Job) link;
} Job;

struct Jobs {
	pthread_mutex_t lock;
	pthread_cond_t work;
	pthread_cond_t gone;
	STAILQ_HEAD(, Job) queues[JOB_KIND_COUNT];
	size_t waiting[JOB_KIND_COUNT];
	size_t running[JOB_KIND_COUNT];
	size_t workers;
	size_t aside; /* of those; their jobs do not count as running */
	bool closing;
};

static _Thread_local JobKind own_kind;
/* Set while this thread runs a job that counts. */
static _Thread_local Jobs *own_jobs;
/* How often it has stepped aside while it did not count anyway: it runs no job, or was aside already. */
static _Thread_local size_t idle_asides;

Jobs *jobs_new(void)
{
	Jobs *jobs = xcalloc(1, sizeof(Jobs));

	pthread_mutex_init(&jobs->lock, NULL);
	pthread_cond_init(&jobs->work, NULL);
	pthread_cond_init(&jobs->gone, NULL);
	for (size_t i = 0; i < JOB_KIND_COUNT; i++)
		STAILQ_INIT(&jobs->queues[i]);
	return jobs;
}

static size_t count_of(const Jobs *jobs, JobKind kind)
{
	return jobs->waiting[kind] + jobs->running[kind];
}

static Job *next_job(Jobs *jobs)
{
	JobKind kind = jobs->waiting[JOB_REQUEST] > 0 && jobs->running[JOB_REQUEST] < REQUEST_WORKERS_MAX
			       ? JOB_REQUEST
			       : JOB_INTERNAL;
	Job *job = STAILQ_FIRST(&jobs->queues[kind]);

	if (job) {
		STAILQ_REMOVE_HEAD(&jobs->queues[kind], link);
		jobs->waiting[kind]--;
		jobs->running[kind]++;
	}
	return job;
}

static bool wait_for_work(Jobs *jobs)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += WORKER_IDLE_SECONDS;
	return !jobs->closing &&
	       pthread_cond_clockwait(&jobs->work, &jobs->lock, CLOCK_MONOTONIC, &deadline) != ETIMEDOUT;
}

static void *work(void *argument)
{
	Jobs *jobs = argument;
	HOLD(&jobs->lock);

	for (bool wanted = true;;) {
		Job *job = next_job(jobs);

		if (!job && !wanted && (jobs->closing || jobs->workers - jobs->aside > 1))
			break;
		if (!job && !wanted) {
			/* The last one stays, since no other thread may be had when it is needed. */
			malloc_trim(0); /* a snapshot's lists are large, and the allocator would sit on them */
			pthread_cond_wait(&jobs->work, &jobs->lock);
			wanted = true;
			continue;
		}
		if (!job) {
			wanted = wait_for_work(jobs);
			continue;
		}
		pthread_mutex_unlock(&jobs->lock);
		own_kind = job->kind;
		own_jobs = jobs;
		shortage_forget();
		job->run(job->argument);
		own_jobs = NULL;
		pthread_mutex_lock(&jobs->lock);
		jobs->running[job->kind]--;
		free(job);
	}
	if (--jobs->workers == 0)
		pthread_cond_broadcast(&jobs->gone);
	return NULL;
}

static int add_worker(Jobs *jobs)
{
	pthread_t thread;

	if ((errno = pthread_create(&thread, NULL, work, jobs)))
		return -1;
	pthread_detach(thread);
	jobs->workers++;
	return 0;
}

int jobs_start(Jobs *jobs)
{
	HOLD(&jobs->lock);

	return add_worker(jobs);
}

/* Where no thread can be had, the jobs wait for the workers that there are. */
static void hire(Jobs *jobs)
{
	size_t wanted = count_of(jobs, JOB_INTERNAL) + MIN(count_of(jobs, JOB_REQUEST), REQUEST_WORKERS_MAX);

	if (jobs->workers - jobs->aside < MIN(wanted, WORKERS_MAX))
		add_worker(jobs);
}

void jobs_add(Jobs *jobs, JobKind kind, void (*run)(void *argument), void *argument)
{
	Job *job = xmalloc(sizeof(Job));

	*job = (Job){ .run = run, .argument = argument, .kind = kind };
	pthread_mutex_lock(&jobs->lock);
	STAILQ_INSERT_TAIL(&jobs->queues[kind], job, link);
	jobs->waiting[kind]++;
	hire(jobs);
	pthread_mutex_unlock(&jobs->lock);
	pthread_cond_signal(&jobs->work);
}

void jobs_step_aside(Jobs *jobs)
{
	if (!own_jobs) {
		idle_asides++;
		return;
	}
	own_jobs = NULL;
	HOLD(&jobs->lock);

	jobs->running[own_kind]--;
	jobs->aside++;
	hire(jobs);
	pthread_cond_signal(&jobs->work);
}

void jobs_step_in(Jobs *jobs)
{
	if (idle_asides > 0) {
		idle_asides--;
		return;
	}
	HOLD(&jobs->lock);

	jobs->running[own_kind]++;
	jobs->aside--;
	own_jobs = jobs;
}

static bool has_room_aside(Jobs *jobs)
{
	HOLD(&jobs->lock);

	return jobs->aside < ASIDE_MAX;
}

void jobs_wait_for_lock(pthread_mutex_t *mutex)
{
	const int64_t end_ms = monotonic_ms() + LONG_WAIT_MS;
	const struct timespec end = { .tv_sec = end_ms / SECOND_MS, .tv_nsec = end_ms % SECOND_MS * 1000000 };
	Jobs *jobs = own_jobs;

	if (pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &end) == 0)
		return;
	bool aside = jobs && mutex != &jobs->lock && has_room_aside(jobs);
	if (aside)
		jobs_step_aside(jobs);
	pthread_mutex_lock(mutex);
	if (aside)
		jobs_step_in(jobs);
}

bool jobs_are_idle(Jobs *jobs)
{
	HOLD(&jobs->lock);

	return count_of(jobs, JOB_INTERNAL) + count_of(jobs, JOB_REQUEST) + jobs->aside == 0;
}

JobCounts jobs_count(Jobs *jobs)
{
	HOLD(&jobs->lock);

	return (JobCounts){ .running = jobs->running[JOB_INTERNAL] + jobs->running[JOB_REQUEST],
			    .queued = jobs->waiting[JOB_INTERNAL] + jobs->waiting[JOB_REQUEST] + jobs->aside };
}

void jobs_wait(Jobs *jobs)
{
	HOLD(&jobs->lock);

	jobs->closing = true;
	pthread_cond_broadcast(&jobs->work);
	while (jobs->workers > 0)
		pthread_cond_wait(&jobs->gone, &jobs->lock);
}

void jobs_free(Jobs *jobs)
{
	if (!jobs)
		return;
	jobs_wait(jobs);
	free(jobs);
}

/* The workers: threads that come when there is work, and go when there has been none for a while. */
#pragma once

#include <pthread.h>

#include "src/base/macro.h"

typedef enum JobKind {
	JOB_INTERNAL,
	JOB_REQUEST, /* these may wait for internal ones, so they never get all the workers */
	JOB_KIND_COUNT,
} JobKind;

typedef struct Jobs Jobs;

Jobs *jobs_new(void);
/* Starts the worker that stays. -1 and errno if it cannot. */
int jobs_start(Jobs *jobs);
/* Waits for every job, also for those that jobs add meanwhile. For the end: workers no longer linger after this. */
void jobs_wait(Jobs *jobs);
void jobs_free(Jobs *jobs);
void jobs_add(Jobs *jobs, JobKind kind, void (*run)(void *argument), void *argument);
/* For a job that has a long wait: between these two, its worker counts against no limit. */
void jobs_step_aside(Jobs *jobs);
void jobs_step_in(Jobs *jobs);
/* Takes @mutex, on any thread. A job that has to wait for long steps aside, so that it holds up no stranger. */
void jobs_wait_for_lock(pthread_mutex_t *mutex);
/* Whether none runs or waits. */
bool jobs_are_idle(Jobs *jobs);

typedef struct JobCounts {
	size_t running;
	size_t queued;
} JobCounts;

JobCounts jobs_count(Jobs *jobs);

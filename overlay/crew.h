/* Spreads many independent tasks over a few threads, of which the caller's is one. */
#pragma once

#include "src/base/error.h"

#define CREW_SIZE_MAX 8

typedef int CrewTask(void *context, size_t index, Error *error);

/* How many threads can be kept busy with work for the processor. */
size_t crew_cores(void);

/*
 * Calls @task for each index below @count, on at most @threads threads, and returns when all have ended. The first
 * failure is the one reported, and no task begins after it.
 */
int crew_run(size_t threads, size_t count, CrewTask *task, void *context, Error *error);

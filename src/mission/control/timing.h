/* When a controller runs next. Nothing here reads a clock or a record. */
#pragma once

#include "src/base/clock.h"

/* Apart from its schedule, a controller runs so many times in a row, and from then on at this pace. */
#define BURST_RUNS 30
#define PACE_MS MINUTE_MS
#define BACKOFF_MAX_MS HOUR_MS
/* How often in a row a run that failed is made again, with nothing new to wake for. */
#define RETRIES_MAX 3
#define NEVER INT64_MAX

/* Why it wakes. These numbers are stored. */
typedef enum Wake {
	WAKE_SCHEDULE = 1 << 0,
	WAKE_MISSION = 1 << 1,
	WAKE_RECEIPT = 1 << 2,
	WAKE_DECISION = 1 << 3,
	WAKE_MESSAGE = 1 << 4,
	WAKE_REQUEST = 1 << 5,
	WAKE_RETRY = 1 << 6,
} Wake;

/* Moments are by wall_ms(), since they outlast a boot. */
typedef struct Timing {
	int64_t every_ms; /* or 0 */
	int64_t since_ms; /* the end of the last run, or when the controller was last changed */
	int64_t until_ms; /* where a trailer's wait ends; or 0 */
	int64_t paced_ms; /* when its runs so far would be over, had they kept to the pace */
	int64_t failures; /* in a row */
	unsigned wakes; /* since the last run began */
} Timing;

/* @now_ms if it is due, a later moment, or NEVER. */
int64_t timing_next(const Timing *timing, int64_t now_ms);
/* For one that is due. Gives all that it wakes for. */
unsigned timing_begin_run(Timing *timing, int64_t now_ms);

typedef enum Verdict {
	RUN_SUCCEEDED,
	RUN_FAILED,
	RUN_STOPPED, /* on purpose, so it is not made again */
} Verdict;

/* @wakes are those of the run. */
void timing_end_run(Timing *timing, Verdict verdict, unsigned wakes, int64_t now_ms);
/* For the user: neither failures nor the pace hold up the next run. */
void timing_hurry(Timing *timing);

/* Allocated: "mission,receipt". */
char *wake_names(unsigned wakes);

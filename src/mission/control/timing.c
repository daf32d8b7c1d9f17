#include "src/mission/control/timing.h"

#include "src/base/strlist.h"

#define BACKOFF_FIRST_MS (2 * SECOND_MS)
#define BACKOFF_FACTOR 4

static int64_t backoff_ms(int64_t failures)
{
	int64_t pause_ms = BACKOFF_FIRST_MS;

	for (int64_t i = 1; i < failures && pause_ms < BACKOFF_MAX_MS; i++)
		pause_ms *= BACKOFF_FACTOR;
	return failures > 0 ? MIN(pause_ms, BACKOFF_MAX_MS) : 0;
}

static int64_t scheduled_ms(const Timing *timing)
{
	return timing->until_ms ?: timing->every_ms ? timing->since_ms + timing->every_ms : NEVER;
}

int64_t timing_next(const Timing *timing, int64_t now_ms)
{
	int64_t allowed_ms = timing->paced_ms - (BURST_RUNS - 1) * PACE_MS;
	/* The schedule is the user's, and needs no pace. A wait may be a session's. */
	int64_t next_ms = timing->until_ms ? MAX(timing->until_ms, allowed_ms) : scheduled_ms(timing);

	if (timing->wakes)
		next_ms = MIN(next_ms, allowed_ms);
	if (next_ms == NEVER)
		return NEVER;
	/* The clock was set back, and so none of these moments means anything. */
	if (timing->since_ms > now_ms + MINUTE_MS)
		return now_ms;
	if (timing->failures > 0)
		next_ms = MAX(next_ms, timing->since_ms + backoff_ms(timing->failures));
	return MAX(next_ms, now_ms);
}

unsigned timing_begin_run(Timing *timing, int64_t now_ms)
{
	unsigned wakes = timing->wakes | (!timing->wakes || scheduled_ms(timing) <= now_ms ? WAKE_SCHEDULE : 0);

	if (timing->wakes || timing->until_ms)
		timing->paced_ms = MAX(timing->paced_ms, now_ms) + PACE_MS;
	timing->paced_ms = MIN(timing->paced_ms, now_ms + BURST_RUNS * PACE_MS);
	timing->wakes = 0;
	timing->until_ms = 0;
	return wakes;
}

void timing_end_run(Timing *timing, Verdict verdict, unsigned wakes, int64_t now_ms)
{
	timing->since_ms = now_ms;
	if (verdict == RUN_SUCCEEDED)
		timing->failures = 0;
	if (verdict == RUN_FAILED && ++timing->failures <= RETRIES_MAX)
		timing->wakes |= wakes | WAKE_RETRY;
}

void timing_hurry(Timing *timing)
{
	timing->failures = 0;
	timing->paced_ms = 0;
}

char *wake_names(unsigned wakes)
{
	static const char *const names[] = {
		"schedule", "mission", "receipt", "decision", "message", "request", "retry"
	};
	_cleanup_(strlist_clear) StringList list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (wakes & 1U << i)
			strlist_add(&list, names[i]);
	return strlist_join(&list, ",");
}

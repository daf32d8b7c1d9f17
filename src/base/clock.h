/* Time, in milliseconds. */
#pragma once

#include <time.h>

#include "src/base/macro.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

static inline int64_t clock_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

/* Since 1970, for records. */
static inline int64_t wall_ms(void)
{
	return clock_ms(CLOCK_REALTIME);
}

/* For what is too short to measure in milliseconds. */
static inline int64_t monotonic_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* For deadlines. */
static inline int64_t monotonic_ms(void)
{
	return clock_ms(CLOCK_MONOTONIC);
}

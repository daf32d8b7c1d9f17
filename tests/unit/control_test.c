/* The trailer's parser, and when a controller runs. */
#include "src/base/memory.h"
#include "src/base/text.h"
#include "src/mission/control/timing.h"
#include "src/mission/control/trailer.h"
#include "tests/unit/unit.h"

#define NOW (1000 * DAY_MS)

START_TEST(trailers_are_read_however_they_are_written)
{
	static const struct {
		const char *text;
		const char *mode;
		const char *cause;
		const char *next_action;
		int64_t wait_ms;
	} cases[] = {
		{ "[CTRL: p | mode=active | wait=0 | next=go on]", "active", NULL, "go on", 0 },
		{ "Done. [ctrl:p|MODE=Active]\r\n\r\n", "active", NULL, NULL, 0 },
		{ "```text\n[ CTRL : p | mode = blocked : no key: ask | wait = 15 ]\n```\n", "blocked", "no key: ask",
		  NULL, 15 * MINUTE_MS },
		{ "**`[CTRL: p | wait=90s | next= | mode=paused]`**", "paused", NULL, "", 90 * SECOND_MS },
		{ "[CTRL: p | mode=active | next=run a[0] | wc]", "active", NULL, "run a[0] | wc", 0 },
		{ "[CTRL: p | mode=active |\r\nnext=a\033b]", "active", NULL, "a b", 0 },
		{ "[CTRL: q | mode=paused]\n[CTRL: p | mode=blocked]", "blocked", NULL, NULL, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_(trailer_clear) Trailer trailer = { 0 };
		Error error;

		ck_assert_msg(trailer_parse(cases[i].text, &trailer, &error) == 1, "not read: %s", cases[i].text);
		ck_assert_str_eq(trailer.slug, "p");
		ck_assert_str_eq(trailer.mode, cases[i].mode);
		ck_assert_pstr_eq(trailer.cause, cases[i].cause);
		ck_assert_pstr_eq(trailer.next_action, cases[i].next_action);
		ck_assert_int_eq(trailer.wait_ms, cases[i].wait_ms);
	}
}
END_TEST

START_TEST(only_the_end_of_a_text_is_a_trailer)
{
	static const char *const texts[] = { "",
					     "[CTRL] is a key",
					     "[CTRL: p | mode=paused] is how to pause",
					     "[CTRL: p | mode=paused]\nOr not.",
					     "[CTRL: p | mode=paused] see [1]",
					     "[CTRL: is how it starts,\nand it ends in a bracket" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		ck_assert_msg(trailer_parse(texts[i], &(Trailer){ 0 }, &(Error){ 0 }) == 0, "read: %s", texts[i]);
}
END_TEST

START_TEST(a_malformed_trailer_says_what_is_wrong)
{
	_cleanup_free_ char *too_long = xasprintf("[CTRL: p | mode=active | next=%0*d]", TRAILER_TEXT_MAX + 1, 0);
	const char *const cases[][2] = {
		{ "[CTRL: p | mode=active", "no closing" },
		{ "[CTRL:", "no closing" },
		{ "[CTRL: p | next=a]", "no mode" },
		{ "[CTRL: p | mode=done]", "'done'" },
		{ "[CTRL: p | mode=active | budget=9]", "budget=9" },
		{ "[CTRL: p | mode=active:why]", "no cause" },
		{ "[CTRL: p | mode=active | mode=paused]", "twice" },
		{ "[CTRL: | mode=active]", "slug" },
		{ "[CTRL: p | parallel=9 | mode=active]", "slug" },
		{ "[CTRL: p | mode=active | wait=-1]", "'-1'" },
		{ "[CTRL: p | mode=active | wait=8d]", "up to 7d" },
		{ "[CTRL: p | mode=active | wait=99999999999999999999999]", "up to 7d" },
		{ too_long, "1000 bytes" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		Error error;

		ck_assert_msg(trailer_parse(cases[i][0], &(Trailer){ 0 }, &error) < 0, "taken: %s", cases[i][0]);
		ck_assert_msg(strstr(error.message, cases[i][1]), "%s: %s", cases[i][0], error.message);
	}
}
END_TEST

/* Makes the next run, which takes no time, and gives its moment. */
static int64_t run_next(Timing *timing, int64_t now_ms, Verdict verdict)
{
	int64_t next_ms = timing_next(timing, now_ms);

	ck_assert_int_ne(next_ms, NEVER);
	ck_assert_int_eq(timing_next(timing, next_ms), next_ms);
	timing_end_run(timing, verdict, timing_begin_run(timing, next_ms), next_ms);
	return next_ms;
}

START_TEST(a_wait_takes_the_place_of_one_scheduled_run)
{
	Timing timing = { .since_ms = NOW };

	ck_assert_int_eq(timing_next(&timing, NOW), NEVER);
	timing.every_ms = HOUR_MS;
	ck_assert_int_eq(run_next(&timing, NOW, RUN_SUCCEEDED), NOW + HOUR_MS);
	timing.until_ms = NOW + DAY_MS;
	ck_assert_int_eq(run_next(&timing, NOW + HOUR_MS, RUN_SUCCEEDED), NOW + DAY_MS);
	ck_assert_int_eq(timing_next(&timing, NOW + DAY_MS), NOW + DAY_MS + HOUR_MS);
	/* Those that were missed become one, and a clock that is set back stops nothing. */
	ck_assert_int_eq(run_next(&timing, NOW + 9 * DAY_MS, RUN_SUCCEEDED), NOW + 9 * DAY_MS);
	ck_assert_int_eq(run_next(&timing, NOW, RUN_SUCCEEDED), NOW);
	ck_assert_int_eq(timing_next(&timing, NOW), NOW + HOUR_MS);
}
END_TEST

START_TEST(a_hot_loop_is_held_to_the_pace)
{
	for (int by_waits = 0; by_waits < 2; by_waits++) {
		Timing timing = { .since_ms = NOW };
		int64_t now_ms = NOW;

		for (int64_t runs = 1; runs <= BURST_RUNS + 100; runs++) {
			timing.wakes = by_waits ? 0 : WAKE_MISSION;
			timing.until_ms = by_waits ? now_ms : 0;
			now_ms = run_next(&timing, now_ms, RUN_SUCCEEDED);
			ck_assert_int_eq(now_ms, NOW + MAX(runs - BURST_RUNS, 0) * PACE_MS);
		}
		timing.wakes = WAKE_REQUEST;
		timing_hurry(&timing);
		ck_assert_int_eq(timing_next(&timing, now_ms), now_ms);
	}
}
END_TEST

START_TEST(failures_back_off_and_are_not_retried_for_ever)
{
	Timing timing = { .since_ms = NOW, .wakes = WAKE_MESSAGE };
	int64_t now_ms = run_next(&timing, NOW, RUN_FAILED);
	_cleanup_free_ char *names = wake_names(timing.wakes);

	ck_assert_str_eq(names, "message,retry");
	for (int retries = 0; retries < RETRIES_MAX; retries++)
		now_ms = run_next(&timing, now_ms, RUN_FAILED);
	ck_assert_int_eq(now_ms, NOW + (2 + 8 + 32) * SECOND_MS);
	ck_assert_int_eq(timing_next(&timing, now_ms), NEVER);
	timing.every_ms = SECOND_MS;
	for (int runs = 0; runs < 100; runs++)
		now_ms = run_next(&timing, now_ms, RUN_FAILED);
	ck_assert_int_eq(timing_next(&timing, now_ms), now_ms + BACKOFF_MAX_MS);
	now_ms = run_next(&timing, now_ms, RUN_SUCCEEDED);
	ck_assert_int_eq(timing_next(&timing, now_ms), now_ms + SECOND_MS);
}
END_TEST

UNIT_MAIN("control", trailers_are_read_however_they_are_written, only_the_end_of_a_text_is_a_trailer,
	  a_malformed_trailer_says_what_is_wrong, a_wait_takes_the_place_of_one_scheduled_run,
	  a_hot_loop_is_held_to_the_pace, failures_back_off_and_are_not_retried_for_ever)

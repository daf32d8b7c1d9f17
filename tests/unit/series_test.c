#include "src/supervisor/usage/series.h"

#include "src/base/clock.h"
#include "src/catalog/catalog.h"
#include "tests/unit/unit.h"

static void add(Series *series, int64_t end_ms, int64_t span_ms, int64_t cpu_ms, int64_t memory_bytes)
{
	const Usage usage = { .counters[USAGE_CPU_MS] = cpu_ms, .memory_bytes = memory_bytes, .processes = 1 };

	series_add(series, &(Sample){ end_ms, span_ms, usage, .disk_bytes = 5 });
}

static int64_t total_cpu_ms(const Series *series)
{
	int64_t total = 0;

	ARRAY_FOREACH(sample, series)
		total += sample->usage.counters[USAGE_CPU_MS];
	return total;
}

static void assert_column(const Chart *chart, const char *name, const char *wanted)
{
	_cleanup_json_ Json *columns = chart_render(chart);
	_cleanup_(buffer_clear) Buffer text = { 0 };

	json_write(&text, json_get(columns, name));
	ck_assert_str_eq(buffer_text(&text), wanted);
}

START_TEST(a_day_of_samples_keeps_only_the_window)
{
	_cleanup_(series_clear) Series series = { 0 };

	for (int64_t now = SECOND_MS; now <= DAY_MS; now += SECOND_MS)
		add(&series, now, SECOND_MS, 500, 1);
	ck_assert_uint_eq(series.count, USAGE_WINDOW_MAX_MS / SECOND_MS + 1);
	ck_assert_int_eq(series.items[0].end_ms, DAY_MS - USAGE_WINDOW_MAX_MS);
	ck_assert_int_eq(series_cpu_percent(&series), 50);
}
END_TEST

START_TEST(asking_often_adds_no_samples)
{
	_cleanup_(series_clear) Series series = { 0 };

	for (int64_t now = 10; now <= 9 * SECOND_MS; now += 10)
		add(&series, now, 10, 10, 1);
	ck_assert_uint_eq(series.count, 10);
	ck_assert_int_eq(total_cpu_ms(&series), 9 * SECOND_MS);
}
END_TEST

START_TEST(an_idle_series_is_small_and_keeps_totals_and_peaks)
{
	_cleanup_(series_clear) Series series = { 0 };

	for (int64_t second = 1; second <= 600; second++)
		add(&series, second * SECOND_MS, SECOND_MS, 100, second == 7 ? 999 : 1);
	series_shrink(&series);
	ck_assert_uint_le(series.capacity * sizeof(Sample), 3 * KIB);
	ck_assert_int_eq(total_cpu_ms(&series), 60000);
	ck_assert_int_eq(series.items[0].usage.memory_bytes, 999);
	ck_assert_int_eq(series.items[series.count - 1].span_ms, SECOND_MS);
}
END_TEST

START_TEST(a_chart_adds_sessions_up_and_leaves_idle_steps_out)
{
	_cleanup_(series_clear) Series first = { 0 };
	_cleanup_(series_clear) Series second = { 0 };
	Chart chart;

	add(&first, 1000, 1000, 1000, 9000); /* before the window */
	add(&first, 5000, 1000, 1000, 30);
	add(&first, 6000, 1000, 0, 10);
	add(&first, 10000, 1000, 250, 20);
	add(&second, 10000, 1000, 500, 100);
	chart_init(&chart, 6 * SECOND_MS, 3);
	chart.end_ms = 10000;
	chart_add(&chart, &first, 0);
	chart_add(&chart, &second, 0);
	chart_add(&chart, &(Series){ 0 }, 100);
	ck_assert_int_eq(chart.step_ms, 2000);
	assert_column(&chart, "cpu_percent", "[50,75]");
	assert_column(&chart, "memory_bytes", "[30,120]");
	assert_column(&chart, "processes", "[1,2]");
	assert_column(&chart, "disk_bytes", "[110,110]");
}
END_TEST

UNIT_MAIN("series", a_day_of_samples_keeps_only_the_window, asking_often_adds_no_samples,
	  an_idle_series_is_small_and_keeps_totals_and_peaks, a_chart_adds_sessions_up_and_leaves_idle_steps_out)

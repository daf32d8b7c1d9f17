#include "src/supervisor/usage/series.h"

#include <string.h>

#include "src/base/clock.h"
#include "src/catalog/catalog.h"

/* A little under the sampler's period, so that its own samples stay apart. */
#define SPAN_MIN_MS 900
#define SAMPLES_MAX (USAGE_WINDOW_MAX_MS / SPAN_MIN_MS + 1)
/* What an idle session keeps: its latest samples as they are, and one for each such period before them. */
#define IDLE_FINE_SAMPLES 16
#define IDLE_PERIOD_MS (30 * SECOND_MS)

void series_clear(Series *series)
{
	free(series->items);
	*series = (Series){ 0 };
}

static void add_counters(Sample *sum, const Sample *sample)
{
	for (size_t i = 0; i < USAGE_COUNTER_COUNT; i++)
		sum->usage.counters[i] += sample->usage.counters[i];
}

/* For two samples of one session, one after the other. */
static void join(Sample *earlier, const Sample *later)
{
	add_counters(earlier, later);
	earlier->end_ms = later->end_ms;
	earlier->span_ms += later->span_ms;
	earlier->usage.memory_bytes = MAX(earlier->usage.memory_bytes, later->usage.memory_bytes);
	earlier->usage.processes = MAX(earlier->usage.processes, later->usage.processes);
	earlier->disk_bytes = MAX(earlier->disk_bytes, later->disk_bytes);
}

static bool continues(const Sample *last, const Sample *sample)
{
	return last->span_ms < SPAN_MIN_MS && sample->end_ms - sample->span_ms - last->end_ms < SPAN_MIN_MS;
}

void series_add(Series *series, const Sample *sample)
{
	size_t expired = 0;

	if (series->count > 0 && continues(&series->items[series->count - 1], sample)) {
		join(&series->items[series->count - 1], sample);
		return;
	}
	while (expired < series->count && (series->count - expired >= SAMPLES_MAX ||
					   sample->end_ms - series->items[expired].end_ms > USAGE_WINDOW_MAX_MS))
		expired++;
	series->count -= expired;
	if (expired > 0)
		memmove(series->items, series->items + expired, series->count * sizeof(Sample));
	*ARRAY_PUSH(series) = *sample;
}

void series_shrink(Series *series)
{
	size_t kept = 0;

	if (series->count == 0)
		return;
	for (size_t i = 0; i < series->count; i++) {
		const Sample *sample = &series->items[i];

		if (kept > 0 && i + IDLE_FINE_SAMPLES < series->count &&
		    series->items[kept - 1].end_ms / IDLE_PERIOD_MS == sample->end_ms / IDLE_PERIOD_MS)
			join(&series->items[kept - 1], sample);
		else
			series->items[kept++] = *sample;
	}
	series->items = xreallocarray(series->items, kept, sizeof(Sample));
	series->count = series->capacity = kept;
}

/* Times come in ticks of 10 ms, which over a shorter span than this would give wild rates. */
static int64_t cpu_percent(const Sample *sample)
{
	return sample->usage.counters[USAGE_CPU_MS] * 100 / MAX(sample->span_ms, 100);
}

int64_t series_cpu_percent(const Series *series)
{
	Sample recent = { 0 };

	for (size_t i = series->count; i-- > 0 && recent.span_ms < SPAN_MIN_MS;) {
		if (series->items[series->count - 1].end_ms - series->items[i].end_ms > 2 * SECOND_MS)
			break;
		join(&recent, &series->items[i]);
	}
	return cpu_percent(&recent);
}

static int64_t divide_up(int64_t amount, int64_t unit)
{
	return (amount + unit - 1) / unit;
}

void chart_init(Chart *chart, int64_t window_ms, size_t steps_max)
{
	int64_t seconds = MAX(divide_up(window_ms, SECOND_MS), 1);
	int64_t step = divide_up(seconds, (int64_t)MIN(steps_max, CHART_STEPS_MAX));

	*chart = (Chart){
		.end_ms = monotonic_ms(),
		.step_ms = step * SECOND_MS,
		.count = (size_t)divide_up(seconds, step),
	};
}

void chart_add(Chart *chart, const Series *series, int64_t disk_bytes)
{
	size_t next = 0;

	if (series->count > 0)
		disk_bytes = series->items[0].disk_bytes;
	for (size_t i = chart->count; i-- > 0;) {
		int64_t end_ms = chart->end_ms - (int64_t)i * chart->step_ms;
		Sample *step = &chart->steps[i];
		Sample own = { 0 };

		for (; next < series->count && series->items[next].end_ms <= end_ms; next++) {
			disk_bytes = series->items[next].disk_bytes;
			if (series->items[next].end_ms > end_ms - chart->step_ms)
				join(&own, &series->items[next]);
		}
		add_counters(step, &own);
		step->span_ms = MAX(step->span_ms, own.span_ms);
		step->usage.memory_bytes += own.usage.memory_bytes;
		step->usage.processes += own.usage.processes;
		/* An idle session's files are still there. */
		step->disk_bytes += MAX(own.disk_bytes, disk_bytes);
	}
}

Json *chart_render(const Chart *chart)
{
	static const char *const names[] = { "time_ms",	    "cpu_percent", "memory_bytes", "read_bytes",
					     "write_bytes", "processes",   "disk_bytes" };
	int64_t end_ms = wall_ms() - (monotonic_ms() - chart->end_ms);
	Json *columns = json_new(JSON_OBJECT);

	for (size_t column = 0; column < ARRAY_SIZE(names); column++)
		json_set(columns, names[column], json_new(JSON_ARRAY));
	for (size_t i = chart->count; i-- > 0;) {
		const Sample *step = &chart->steps[i];
		const int64_t values[ARRAY_SIZE(names)] = {
			end_ms - (int64_t)i * chart->step_ms,
			cpu_percent(step),
			step->usage.memory_bytes,
			step->usage.counters[USAGE_READ_BYTES],
			step->usage.counters[USAGE_WRITE_BYTES],
			step->usage.processes,
			step->disk_bytes,
		};

		for (size_t column = 0; step->span_ms > 0 && column < ARRAY_SIZE(names); column++)
			json_append(json_get(columns, names[column]), json_new_integer(values[column]));
	}
	return columns;
}

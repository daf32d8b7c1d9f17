/* One session's samples, bounded in age and number, and their reduction to a few even steps. It takes no locks. */
#pragma once

#include "runtime/usage.h"
#include "src/base/json.h"

typedef struct Sample {
	int64_t end_ms; /* on the monotonic clock */
	int64_t span_ms;
	Usage usage; /* the counters' growth within the span, and the peaks of the rest */
	int64_t disk_bytes;
} Sample;

/* Starts as { 0 }. Oldest first. */
typedef struct Series {
	Sample *items;
	size_t count;
	size_t capacity;
} Series;

void series_clear(Series *series);
/* Drops what has grown too old. Samples that come in quick succession are joined. */
void series_add(Series *series, const Sample *sample);
/* For a session that has gone idle: joins all but the latest samples into a few, and gives the memory back. */
void series_shrink(Series *series);
/* Over the last second or two. */
int64_t series_cpu_percent(const Series *series);

#define CHART_STEPS_MAX 120

/* A window of time in even steps, into which any number of series are added up. */
typedef struct Chart {
	int64_t end_ms; /* on the monotonic clock */
	int64_t step_ms;
	size_t count;
	Sample steps[CHART_STEPS_MAX]; /* newest first; one with no span is idle */
} Chart;

/* The window ends now, and has at most @steps_max steps, of whole seconds. */
void chart_init(Chart *chart, int64_t window_ms, size_t steps_max);
/* @disk_bytes stands for a series that has no samples. */
void chart_add(Chart *chart, const Series *series, int64_t disk_bytes);
Json *chart_render(const Chart *chart);

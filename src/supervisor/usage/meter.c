#include "src/supervisor/usage/meter.h"

#include "overlay/fork/seal.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/supervisor/limits/limits.h"

#define LOCK_PATIENCE_NS 200000000
#define SECOND_NS 1000000000
/* A walk of a session's files is followed by a rest so many times as long. */
#define WALK_REST_FACTOR 20
#define LIMITED_REST_FACTOR 4
/* And by at least this, unless it has a limit on disk, or someone asks and it has run something since. */
#define WALK_REST_MS (3 * SECOND_MS)
/* Of CPU time. After a walk this cheap, whoever asks of a session with a limit gets a new one. */
#define CHEAP_WALK_MS 20

/* Guarded by the sandbox's `lock`. */
struct Meter {
	bool awake;
	bool inherited; /* its init is an earlier supervisor's, and its counters hold a past of unknown length */
	pid_t init;
	int64_t sampled_ms;
	int64_t seen[USAGE_COUNTER_COUNT]; /* as that init last gave them */
	bool dipped[USAGE_COUNTER_COUNT];
	Usage usage;
	Series series;

	bool ran_since_walk;
	int64_t walked_ms;
	int64_t walk_took_ms;
	bool walk_is_costly;
	int64_t disk_bytes;
};

void meter_free(Meter *meter)
{
	if (meter)
		series_clear(&meter->series);
	free(meter);
}

static Meter *meter_of(Session *session)
{
	if (!session->meter)
		session->meter = xcalloc(1, sizeof(Meter));
	return session->meter;
}

void meter_wake(Session *session)
{
	Sandbox *sandbox = session->sandbox;
	Meter *meter = meter_of(session);

	if (!meter->awake)
		meter->sampled_ms = monotonic_ms();
	meter->awake = meter->ran_since_walk = true;
	meter->inherited |= !sandbox->loaded;
	sandbox->sampling_due = true;
	supervisor_want_tick(sandbox->supervisor);
}

/*
 * A counter falls once if a process ends while it is read, and for good if a parent lets its children go without
 * waiting for them. Only a second low reading tells which it was.
 */
static int64_t growth(Meter *meter, size_t counter, int64_t value)
{
	int64_t grown = value - meter->seen[counter];

	meter->dipped[counter] = grown < 0 && !meter->dipped[counter];
	if (!meter->dipped[counter])
		meter->seen[counter] = value;
	return MAX(grown, 0);
}

static bool has_running_command(const Session *session)
{
	ARRAY_FOREACH(command, &session->commands)
		if (!(*command)->record.ended)
			return true;
	return false;
}

/* With @init 0, the session is stopped. */
static void record(Session *session, pid_t init, const Usage *usage)
{
	HOLD(&session->sandbox->lock);
	Meter *meter = meter_of(session);
	int64_t now = monotonic_ms();
	Sample sample = { now, MAX(now - meter->sampled_ms, 1), *usage, meter->disk_bytes };
	bool active = usage->processes > 0;

	for (size_t i = 0; i < USAGE_COUNTER_COUNT; i++) {
		if (init != meter->init)
			meter->seen[i] = 0;
		int64_t grown = growth(meter, i, usage->counters[i]);
		meter->usage.counters[i] += grown;
		sample.usage.counters[i] = meter->inherited ? 0 : grown;
		active |= sample.usage.counters[i] > 0;
	}
	if (active)
		series_add(&meter->series, &sample);
	meter->usage.memory_bytes = usage->memory_bytes;
	meter->usage.processes = usage->processes;
	meter->init = init;
	meter->inherited = false;
	meter->sampled_ms = now;
	meter->ran_since_walk = true;
	meter->awake = usage->processes > 0 || has_running_command(session);
	if (!meter->awake)
		series_shrink(&meter->series);
}

static bool is_awake(const Session *session)
{
	HOLD(&session->sandbox->lock);

	return session->meter && session->meter->awake;
}

static bool lock_soon(pthread_mutex_t *mutex, long patience_ns)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += (deadline.tv_nsec + patience_ns) / SECOND_NS;
	deadline.tv_nsec = (deadline.tv_nsec + patience_ns) % SECOND_NS;
	return pthread_mutex_timedlock(mutex, &deadline) == 0;
}

/* What a sample that fails would have counted is in the next one. */
static int take_sample(Session *session, long patience_ns, Usage *usage, ProcessUsageList *processes, Error *error)
{
	*usage = (Usage){ 0 };
	if (!is_awake(session))
		return 0;
	if (!lock_soon(&session->lock, patience_ns))
		return error_set(error, ERROR_BUSY, "it is busy with another operation");
	int result = session->runtime ? runtime_measure(session->runtime, usage, processes, error) : 0;
	if (result == 0)
		record(session, session->runtime ? runtime_pid(session->runtime) : 0, usage);
	ceilings_note_strikes(session);
	pthread_mutex_unlock(&session->lock);
	return result;
}

static bool claim_walk(Session *session, bool asked)
{
	HOLD(&session->sandbox->lock);
	int64_t now = monotonic_ms();

	if (!asked && !(session->meter && session->meter->ran_since_walk))
		return false;
	Meter *meter = meter_of(session);
	bool eager = session->limits.watches_disk || (asked && meter->ran_since_walk);
	int64_t rest_ms =
		MAX(meter->walk_took_ms * (session->limits.watches_disk ? LIMITED_REST_FACTOR : WALK_REST_FACTOR),
		    eager ? 0 : WALK_REST_MS);
	bool rests = meter->walk_is_costly || !asked || !session->limits.watches_disk;
	if (rests && meter->walked_ms != 0 && now - meter->walked_ms < rest_ms)
		return false;
	meter->ran_since_walk = false;
	return true;
}

/* The walk itself holds no lock. */
static int64_t walk(Session *session)
{
	int64_t start_ms = monotonic_ms();
	int64_t start_cpu_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID);
	int64_t bytes = (int64_t)seal_session_bytes(session->sandbox->stack, session->id) +
			(session->kept_home ? (int64_t)disk_usage(AT_FDCWD, session->kept_home) : 0);
	HOLD(&session->sandbox->lock);
	Meter *meter = meter_of(session);

	meter->walked_ms = monotonic_ms();
	meter->walk_took_ms = meter->walked_ms - start_ms;
	meter->walk_is_costly = clock_ms(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ms > CHEAP_WALK_MS;
	meter->disk_bytes = bytes;
	if (meter->series.count > 0)
		meter->series.items[meter->series.count - 1].disk_bytes = bytes;
	return bytes;
}

int64_t meter_disk_bytes(Session *session, bool exact)
{
	if (exact || claim_walk(session, true))
		return walk(session);
	HOLD(&session->sandbox->lock);
	return session->meter->disk_bytes;
}

/* A session that is busy with an operation is judged after the next walk. */
static void watch_disk(Session *session)
{
	if (!claim_walk(session, false))
		return;
	int64_t bytes = walk(session);
	if (!session->limits.watches_disk || !lock_soon(&session->lock, LOCK_PATIENCE_NS))
		return;
	disk_enforce(session, bytes);
	pthread_mutex_unlock(&session->lock);
}

/* A job of its own, so that a large tree does not hold up the samples. */
static void walk_sessions(void *argument)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = argument;
	_cleanup_(session_list_clear) SessionList sessions = { 0 };

	session_list(sandbox, &sessions);
	ARRAY_FOREACH(session, &sessions)
		if (!sandbox->supervisor->stopping)
			watch_disk(*session);
	sandbox->walking = false;
}

static void sample_sessions(void *argument)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = argument;
	_cleanup_(session_list_clear) SessionList sessions = { 0 };
	Error ignored;
	Usage usage;

	sandbox->sampling_due = false;
	session_list(sandbox, &sessions);
	ARRAY_FOREACH(session, &sessions) {
		if ((*session)->limits.paused)
			continue;
		take_sample(*session, 0, &usage, NULL, &ignored);
		if (is_awake(*session))
			sandbox->sampling_due = true;
	}
	if (!atomic_exchange(&sandbox->walking, true))
		jobs_add(sandbox->supervisor->jobs, JOB_INTERNAL, walk_sessions, sandbox_ref(sandbox));
	sandbox->sampling = false;
}

bool meter_tick(Sandbox *sandbox)
{
	if (sandbox->sampling)
		return true;
	if (!sandbox->sampling_due)
		return false;
	sandbox->sampling = true;
	jobs_add(sandbox->supervisor->jobs, JOB_INTERNAL, sample_sessions, sandbox_ref(sandbox));
	return true;
}

Reading meter_read(Session *session)
{
	Error ignored;
	Usage usage;

	take_sample(session, LOCK_PATIENCE_NS, &usage, NULL, &ignored);
	meter_disk_bytes(session, false);
	HOLD(&session->sandbox->lock);
	const Meter *meter = meter_of(session);
	Reading reading = {
		.usage = meter->usage,
		.cpu_percent = meter->awake && !session->limits.paused ? series_cpu_percent(&meter->series) : 0,
		.disk_bytes = meter->disk_bytes,
	};
	ARRAY_FOREACH(sample, &meter->series)
		*ARRAY_PUSH(&reading.series) = *sample;
	return reading;
}

int meter_list_processes(Session *session, ProcessUsageList *processes, size_t *count, Error *error)
{
	Usage usage;

	if (take_sample(session, LOCK_PATIENCE_NS, &usage, processes, error) < 0)
		return -1;
	*count = MAX((size_t)usage.processes, processes->count);
	return 0;
}

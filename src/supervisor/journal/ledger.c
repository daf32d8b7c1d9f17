#include "src/supervisor/journal/ledger.h"

#include <limits.h>
#include <stdio.h>
#include <sys/queue.h>

#include "src/base/clock.h"

#define TRACES_KEPT 1000
#define OUTCOME_MAX (64 * KIB)
#define OUTCOMES_MAX (8 * MIB)
#define MEMBER_MAX (2 * KIB) /* in an outcome that is too large */
#define SPANS_MAX 64
#define NO_SPAN (-1)

typedef struct Span {
	const char *name;
	int depth;
	int64_t start_us;
	int64_t end_us; /* 0 while it is open */
} Span;

/* Guarded by the ledger's lock. */
struct Trace {
	Ledger *ledger;
	atomic_size_t references;
	TAILQ_ENTRY(Trace) link;
	const Operation *operation;
	ShortText id; /* "" until it is entered */
	char *key;
	uint32_t sandbox; /* its serial, or 0 */
	char *confined_to;
	int64_t started_ms;
	int64_t arrived_us;
	int64_t ended_us; /* 0 while it runs */
	bool succeeded;
	bool abridged;
	char *outcome; /* as JSON */
	struct {
		Span *items;
		size_t count;
		size_t capacity;
	} spans;
	size_t omitted;
	int depth;
	int pause; /* the span of it */
	bool taken_over;
};

typedef struct Count {
	_Atomic int64_t requests;
	_Atomic int64_t failures;
} Count;

typedef TAILQ_HEAD(TraceList, Trace) TraceList;

struct Ledger {
	pthread_mutex_t lock;
	/* The newest come first: by when they were entered, and by when they ended. */
	TraceList running;
	TraceList ended;
	size_t ended_count;
	size_t outcome_bytes;
	Count counts[OPERATION_COUNT + 1]; /* the last is for messages that named no operation */
};

Ledger *ledger_new(void)
{
	Ledger *ledger = xcalloc(1, sizeof(Ledger));

	pthread_mutex_init(&ledger->lock, NULL);
	TAILQ_INIT(&ledger->running);
	TAILQ_INIT(&ledger->ended);
	return ledger;
}

static size_t outcome_size(const Trace *trace)
{
	return trace->outcome ? strlen(trace->outcome) : 0;
}

static void forget_oldest(Ledger *ledger)
{
	Trace *oldest = TAILQ_LAST(&ledger->ended, TraceList);

	TAILQ_REMOVE(&ledger->ended, oldest, link);
	ledger->ended_count--;
	ledger->outcome_bytes -= outcome_size(oldest);
	trace_unref(oldest);
}

void ledger_free(Ledger *ledger)
{
	while (ledger && ledger->ended_count > 0)
		forget_oldest(ledger);
	free(ledger);
}

void ledger_count(Ledger *ledger, const Operation *operation, bool failed)
{
	Count *count = &ledger->counts[operation ? operation->id : OPERATION_COUNT];

	count->requests++;
	count->failures += failed;
}

void ledger_describe_counts(Ledger *ledger, Json *result)
{
	Json *operations = json_new(JSON_ARRAY);
	int64_t all_requests = 0;
	int64_t all_failures = 0;

	for (OperationId id = 0; id <= OPERATION_COUNT; id++) {
		int64_t failures = ledger->counts[id].failures;
		int64_t requests = ledger->counts[id].requests;

		all_requests += requests;
		all_failures += failures;
		if (requests == 0 || id == OPERATION_COUNT)
			continue;
		Json *item = json_append(operations, json_new(JSON_OBJECT));
		json_set_string(item, "name", catalog_get(id)->name);
		json_set_integer(item, "requests", requests);
		json_set_integer(item, "failures", failures);
	}
	json_set_integer(result, "requests", all_requests);
	json_set_integer(result, "failures", all_failures);
	json_set(result, "operations", operations);
}

Trace *trace_new(Ledger *ledger, const Operation *operation, int64_t arrived_us)
{
	Trace *trace = xmalloc(sizeof(Trace));
	int64_t now_us = monotonic_us();

	*trace = (Trace){
		.ledger = ledger,
		.references = 1,
		.operation = operation,
		.started_ms = wall_ms() - (now_us - arrived_us) / 1000,
		.arrived_us = arrived_us,
		.pause = NO_SPAN,
	};
	*ARRAY_PUSH(&trace->spans) = (Span){ .name = "queue", .start_us = arrived_us, .end_us = now_us };
	return trace;
}

static Trace *trace_ref(Trace *trace)
{
	if (trace)
		trace->references++;
	return trace;
}

void trace_unref(Trace *trace)
{
	if (!trace || --trace->references > 0)
		return;
	free(trace->spans.items);
	free(trace->outcome);
	free(trace->confined_to);
	free(trace->key);
	free(trace);
}

void trace_enter(Trace *trace, const char *id, const char *key, TraceOwner owner)
{
	if (!trace)
		return;
	HOLD(&trace->ledger->lock);
	if (*trace->id.text)
		return;
	snprintf(trace->id.text, sizeof(trace->id.text), "%s", id);
	trace->key = key ? xstrndup(key, PATH_MAX) : NULL;
	trace->sandbox = owner.sandbox ? owner.sandbox->serial : 0;
	trace->confined_to = owner.confined_to ? xstrndup(owner.confined_to, PATH_MAX) : NULL;
	trace_ref(trace);
	TAILQ_INSERT_HEAD(&trace->ledger->running, trace, link);
}

static int begin_span(Trace *trace, const char *name)
{
	if (trace->spans.count == SPANS_MAX) {
		trace->omitted++;
		return NO_SPAN;
	}
	*ARRAY_PUSH(&trace->spans) = (Span){ .name = name, .depth = trace->depth++, .start_us = monotonic_us() };
	return (int)trace->spans.count - 1;
}

static void end_span(Trace *trace, int span)
{
	if (span == NO_SPAN)
		return;
	trace->spans.items[span].end_us = monotonic_us();
	trace->depth--;
}

int trace_begin_span(Trace *trace, const char *name)
{
	if (!trace)
		return NO_SPAN;
	HOLD(&trace->ledger->lock);
	return begin_span(trace, name);
}

void trace_end_span(Trace *trace, int span)
{
	if (!trace)
		return;
	HOLD(&trace->ledger->lock);
	end_span(trace, span);
}

void trace_pause(Trace *trace)
{
	if (!trace)
		return;
	HOLD(&trace->ledger->lock);
	if (!trace->ended_us && !trace->taken_over && trace->pause == NO_SPAN)
		trace->pause = begin_span(trace, "wait");
}

static void end_pause(Trace *trace)
{
	end_span(trace, TAKE(trace->pause, NO_SPAN));
}

void trace_resume(Trace *trace)
{
	if (!trace)
		return;
	HOLD(&trace->ledger->lock);
	end_pause(trace);
}

/* One that is too large loses its large members. */
static char *write_outcome(const Json *outcome, bool *abridged)
{
	Buffer text = { 0 };

	json_write(&text, outcome);
	*abridged = text.size > OUTCOME_MAX;
	if (*abridged) {
		_cleanup_json_ Json *rest = json_new(JSON_OBJECT);

		JSON_FOREACH(member, outcome)
			if (json_written_size(member) <= MEMBER_MAX)
				json_set(rest, member->key, json_copy(member));
		buffer_clear(&text);
		json_write(&text, rest);
	}
	return buffer_take(&text);
}

void trace_finish(Trace *trace, bool succeeded, const Json *outcome)
{
	if (!trace)
		return;
	Ledger *ledger = trace->ledger;
	bool abridged = false;
	_cleanup_free_ char *text = outcome ? write_outcome(outcome, &abridged) : NULL;
	HOLD(&ledger->lock);

	if (!*trace->id.text || trace->ended_us)
		return;
	end_pause(trace);
	trace->ended_us = monotonic_us();
	trace->succeeded = succeeded;
	trace->abridged = abridged;
	trace->outcome = TAKE_POINTER(text);
	TAILQ_REMOVE(&ledger->running, trace, link);
	TAILQ_INSERT_HEAD(&ledger->ended, trace, link);
	ledger->ended_count++;
	ledger->outcome_bytes += outcome_size(trace);
	while (ledger->ended_count > TRACES_KEPT || ledger->outcome_bytes > OUTCOMES_MAX)
		forget_oldest(ledger);
}

static bool matches(const Trace *trace, const char *name, TraceOwner asker)
{
	bool in_sandbox = asker.sandbox && trace->sandbox == asker.sandbox->serial;

	if (!name)
		return in_sandbox;
	if (!in_sandbox && asker.confined_to && !text_equal(asker.confined_to, trace->confined_to))
		return false;
	/* Each sandbox has keys of its own. */
	return text_equal(trace->id.text, name) || ((in_sandbox || !trace->sandbox) && text_equal(trace->key, name));
}

static Trace *find_in(TraceList *list, const char *name, TraceOwner asker)
{
	Trace *trace;

	TAILQ_FOREACH(trace, list, link)
		if (matches(trace, name, asker))
			break;
	return trace;
}

Trace *ledger_find(Ledger *ledger, const char *name, TraceOwner asker)
{
	HOLD(&ledger->lock);
	Trace *running = find_in(&ledger->running, name, asker);
	Trace *ended = name && running ? NULL : find_in(&ledger->ended, name, asker);

	return trace_ref(ended && (!running || ended->arrived_us > running->arrived_us) ? ended : running);
}

Trace *ledger_take_over(Ledger *ledger, const char *id)
{
	Trace *trace = ledger_find(ledger, id, (TraceOwner){ 0 });
	HOLD(&ledger->lock);

	if (trace) {
		trace->taken_over = true;
		end_pause(trace);
	}
	return trace;
}

static void describe(const Trace *trace, const char *id_key, Json *result)
{
	const char *ending = trace->succeeded ? STATE_SUCCEEDED : STATE_FAILED;

	json_set_string(result, id_key, trace->id.text);
	json_set_string(result, "operation", trace->operation->name);
	if (!trace->ended_us)
		json_set_string(result, "state", STATE_RUNNING);
	else
		json_set_string(result, "state", trace->outcome ? ending : STATE_INTERRUPTED);
	json_set_integer(result, "started_ms", trace->started_ms);
}

void trace_describe_spans(Trace *trace, Json *result)
{
	HOLD(&trace->ledger->lock);
	Json *spans = json_new(JSON_ARRAY);
	int64_t now_us = monotonic_us();
	int64_t last_us = trace->ended_us ? trace->ended_us : now_us;

	describe(trace, "trace_id", result);
	ARRAY_FOREACH(span, &trace->spans) {
		Json *item = json_append(spans, json_new(JSON_OBJECT));
		int64_t end_us = span->end_us ? span->end_us : now_us;

		json_set_string(item, "name", span->name);
		json_set_integer(item, "depth", span->depth);
		json_set_integer(item, "start_us", span->start_us - trace->arrived_us);
		json_set_integer(item, "duration_us", end_us - span->start_us);
		if (!span->end_us)
			json_set_boolean(item, "open", true);
		last_us = MAX(last_us, end_us);
	}
	json_set_integer(result, "duration_us", last_us - trace->arrived_us);
	json_set(result, "spans", spans);
	json_set_integer(result, "omitted", (int64_t)trace->omitted);
}

void trace_describe_outcome(Trace *trace, Json *result)
{
	HOLD(&trace->ledger->lock);
	Error ignored;
	Json *outcome = trace->outcome ? json_parse(trace->outcome, outcome_size(trace), &ignored) : NULL;

	describe(trace, "operation_id", result);
	if (trace->ended_us)
		json_set_integer(result, "ended_ms", trace->started_ms + (trace->ended_us - trace->arrived_us) / 1000);
	if (outcome)
		json_set(result, trace->succeeded ? "result" : "failure", outcome);
	if (trace->abridged)
		json_set_boolean(result, "abridged", true);
}

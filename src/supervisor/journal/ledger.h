/*
 * What the supervisor remembers of calls, in memory alone: a count of each operation's, and for the running and the
 * latest mutations a trace, which holds their phases and their outcome. Its lock is taken after all others.
 */
#pragma once

#include "src/catalog/catalog.h"
#include "src/supervisor/sandbox.h"

#define STATE_RUNNING "running"
#define STATE_SUCCEEDED "succeeded"
#define STATE_FAILED "failed"
#define STATE_INTERRUPTED "interrupted"

typedef struct Trace Trace;

Ledger *ledger_new(void);
void ledger_free(Ledger *ledger);

/* Counts an answer. @operation is NULL for a message that named none. */
void ledger_count(Ledger *ledger, const Operation *operation, bool failed);
/* Sets `requests`, `failures` and `operations` in @result. */
void ledger_describe_counts(Ledger *ledger, Json *result);

/* Who made a call, or asks about one. All may be NULL. */
typedef struct TraceOwner {
	const Sandbox *sandbox;
	const char *confined_to;
} TraceOwner;

/* Nobody can find it until trace_enter(). The functions on a trace do nothing for NULL. */
Trace *trace_new(Ledger *ledger, const Operation *operation, int64_t arrived_us);
void trace_unref(Trace *trace);
DEFINE_CLEANUP(Trace *, trace_unref)
/* Only the first call counts. @key may be NULL. */
void trace_enter(Trace *trace, const char *id, const char *key, TraceOwner owner);
/* @outcome is the result or the failure, or NULL if the call ended unanswered. Only the first call counts. */
void trace_finish(Trace *trace, bool succeeded, const Json *outcome);

/* @name must be a literal. Gives what trace_end_span() takes. */
int trace_begin_span(Trace *trace, const char *name);
void trace_end_span(Trace *trace, int span);
/* These two enclose the time in which no job works on the call. */
void trace_pause(Trace *trace);
void trace_resume(Trace *trace);
/* A reference to the trace with this id, or NULL, for work of our own that carries that call on. */
Trace *ledger_take_over(Ledger *ledger, const char *id);

/* A reference to the latest with this id or key, or else NULL; with no @name, to the sandbox's latest. */
Trace *ledger_find(Ledger *ledger, const char *name, TraceOwner asker);
/* These fill in the results of `trace` and of `operation.show`. */
void trace_describe_spans(Trace *trace, Json *result);
void trace_describe_outcome(Trace *trace, Json *result);

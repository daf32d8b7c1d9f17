/* The operations that tell what has happened, and how the supervisor is. */
#pragma once

#include "overlay/events.h"
#include "src/supervisor/operations.h"

/* op_events.c */
Handler op_events;
/* For a Stack's `on_event`, with its Sandbox. It is also called when that has been loaded, and when it is removed. */
void journal_on_event(void *sandbox);
/* From now on @listener hears of each such call. It may be under any lock, so it should only take a note. */
void journal_listen(void (*listener)(Sandbox *sandbox));
/* As `events` gives it. */
Json *journal_describe(const Event *event);
/* Splits "BIRTH-ID". Both are 0 for the cursor of a log's start. */
int journal_parse_cursor(const char *cursor, int64_t *birth, int64_t *id, Error *error);
/* Adds an event about what stands whether or not this succeeds, so a failure is only logged. */
void journal_note(const Sandbox *sandbox, const Event *event);

/* op_operations.c */
Handler op_trace, op_operation_show, op_operation_wait;
/* op_health.c */
Handler op_health, op_daemon;

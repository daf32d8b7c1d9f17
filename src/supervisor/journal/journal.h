/* The operations that tell what has happened, and how the supervisor is. */
#pragma once

#include "overlay/events.h"
#include "src/supervisor/operations.h"

/* op_events.c */
Handler op_events;
/* For a Stack's `on_event`. */
void journal_on_event(void *supervisor);
/* Adds an event about what stands whether or not this succeeds, so a failure is only logged. */
void journal_note(const Sandbox *sandbox, const Event *event);

/* op_operations.c */
Handler op_trace, op_operation_show, op_operation_wait;
/* op_health.c */
Handler op_health, op_daemon;

/* Gives missions their runners: those that an earlier supervisor left active, and pending ones as their grants allow.
 */
#pragma once

#include "src/mission/record.h"

#define STOP_CANCELLED "cancelled"

#define MISSIONS_ACTIVE_MAX 256
#define MISSIONS_PENDING_MAX 4096

/* Call it after anything that may let a pending mission start. It takes the lock. */
void schedule_review(Missions *missions);
/* Has each runner look again at its record, its grant and its budget. It takes the lock. */
void schedule_wake_all(Missions *missions);
/*
 * Interrupts a mission that is underway: a pending one at once, an active one as soon as its agent has stopped. One
 * that needs the user can be cancelled too.
 */
int schedule_stop(Missions *missions, const char *id, const char *reason, Error *error);
/* For `shutdown`. */
void schedule_stop_all(Missions *missions);

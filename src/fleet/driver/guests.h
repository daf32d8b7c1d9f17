/*
 * The supervisor's dealings with ephrun-keeper. A guest is recorded before its driver hears of it, and the record goes
 * only after its deletion, so one whose keeper has died is always found.
 */
#pragma once

#include "overlay/verify/findings.h"
#include "src/base/json.h"
#include "src/supervisor/supervisor.h"

#define GUEST_PROGRAM_NAME "ephrun-guest"

/* A random UUID. */
char *guests_new_id(void);
/* Gives the driver's facts. */
Json *guests_probe(Supervisor *supervisor, const Json *driver, Error *error);
/*
 * @record has `id`, `driver`, `create`, `desk` and `attached`. Returns once the guest is ready, or nothing is left of
 * it. It lives no longer than the process behind @pidfd.
 */
int guests_start(Supervisor *supervisor, Json *record, int pidfd, Error *error);
/* Waits until no guest has a keeper, or the time is up. For when every session has been stopped. */
void guests_await_deletion(const Supervisor *supervisor, int64_t patience_ms);
/* Deletes those that have no keeper. @findings may be NULL. */
void guests_sweep(Supervisor *supervisor, Findings *findings);

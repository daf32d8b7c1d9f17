/* Work in the background, soon after anything has happened: squash, collect, and get the records onto the disk. */
#pragma once

#include "overlay/collect.h"
#include "src/supervisor/request.h"

/* For the loop, at each tick: adds a job for each sandbox that has anything due. True if more ticks are wanted. */
bool tidy_tick(Supervisor *supervisor);
/* Does now what a tick would. */
int tidy_now(Sandbox *sandbox, Error *error);
/* Waits for the layers that were recorded before they were on the disk. A failure goes to the log. */
void tidy_settle(Sandbox *sandbox);
/* For the record of a new session: without it, a power cut would make debris of files that the session has synced. */
void tidy_flush_at_once(Sandbox *sandbox);
/* Joins all of head's layers into one, now. */
int tidy_squash_head(Sandbox *sandbox, Error *error);
/* Does it all now, and deletes the sessions that were closed until @closed_before_ms. */
int tidy_collect(Request *request, int64_t closed_before_ms, Collected *collected, Error *error);
/* The step `gather` of every extension. */
int tidy_gather(Sandbox *sandbox, int64_t workspace, Error *error);

/*
 * The feed: the events of all sandboxes in one order, in http/events.db. The supervisor copies each sandbox's log into
 * it. One transaction holds the copies, how far that log has been read, and the deliveries that webhooks are owed, so
 * no crash loses or repeats an event. Until it is first used there is no file, and an event costs nothing more.
 */
#pragma once

#include "overlay/verify/findings.h"
#include "src/supervisor/operations.h"

/* An Extension's steps. */
void feed_open(Supervisor *supervisor);
void feed_recover(Supervisor *supervisor);
void feed_examine(Supervisor *supervisor, Findings *findings);
void feed_close(Supervisor *supervisor);

/* Whether it has ever been used, so that feed_use() would make nothing. */
bool feed_exists(void);
/* Its database, with all that has happened so far copied in. Call it in a job that holds no lock. */
Db *feed_use(Error *error);
/* When it began, which tells its cursors from another log's. Good after feed_use(). */
int64_t feed_birth(void);
/* Woken when it has grown. */
extern const char feed_topic;

/* op_feed.c */
extern const Route feed_routes[OPERATION_COUNT];

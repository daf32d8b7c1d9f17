/*
 * A webhook that is owed deliveries has one job, which makes them one at a time and keeps the supervisor from exiting.
 * So no receiver waits for another, and with nothing owed there is no thread or process.
 */
#pragma once

#include "overlay/db.h"
#include "src/supervisor/supervisor.h"

/* An Extension's steps. */
void senders_open(Supervisor *supervisor);
void senders_stop(Supervisor *supervisor);
/* The outbox in @db has changed. Call it outside any transaction. */
void senders_proceed(Db *db);

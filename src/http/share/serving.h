/*
 * Keeps each share served while its session runs, and no longer. The router gets an inlet from the session's gateway,
 * which leads to one port of that very session, so a share cannot come to lead anywhere else.
 */
#pragma once

#include "src/http/share/records.h"
#include "src/supervisor/facility.h"

extern const Facility share_facility;

/* Under the lock of its session, which has a runtime. */
int serving_offer(Session *session, const Share *share, Error *error);
/* Cuts its connections and removes it. It waits for no session's lock. */
int serving_revoke(const Instance *instance, const Share *share, Error *error);
/* 1 with a reference to its session, or 0 if that is closed. */
int serving_find_session(Supervisor *supervisor, const Share *share, Session **session, Error *error);
/* Revokes those whose sessions were closed just before a crash. */
void serving_recover(Supervisor *supervisor);

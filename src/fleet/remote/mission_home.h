/* A mission's home lies with its owner. It goes to the twin before each command, and comes back after it. */
#pragma once

#include "src/fleet/link/link.h"
#include "src/supervisor/session.h"

/* On the owner, under the session's lock. For a session that has no such home, they do nothing. */
int mission_home_send(Session *session, Error *error);
int mission_home_fetch(Session *session, Error *error);

/* On the worker, under the twin's. */
int mission_home_serve(LinkRequest *call, Session *twin, Error *error);

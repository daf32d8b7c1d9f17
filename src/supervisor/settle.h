/* What follows a command's end: its session is kept, published, closed or deleted, and those who wait are told. */
#pragma once

#include "src/supervisor/session.h"

/* Under the sandbox's lock: has a job do it. */
void settle_later(Command *command);
/* A reference to the session with that id, even if it has closed, while a command of its is being settled; or NULL. */
Session *settle_find_session(Sandbox *sandbox, int64_t id);

/* Fills in the request's result for a command: from its record, and with `capture`, from its log. */
int settle_describe(Request *request, int64_t workspace, const char *session, uint32_t number, Error *error);

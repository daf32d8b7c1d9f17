/* What follows a command's end: its session is kept, published, closed or deleted, and those who wait are told. */
#pragma once

#include "src/supervisor/session.h"

/* Has a job do it. Safe under the sandbox's lock. */
void settle_later(Command *command);

/* Fills in the request's result for a command: from its record, and with `capture`, from its log. */
int settle_describe(Request *request, int64_t workspace, const char *session, uint32_t number, Error *error);

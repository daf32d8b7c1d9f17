/* Publish, as the operations and `run --publish` share it: the locks, the freeze, and the words. */
#pragma once

#include "overlay/publish.h"
#include "src/supervisor/session.h"

/*
 * Needs the session's lock, and lets go of it while it waits for a check. @check is the call's own, or NULL. Fills in
 * @result; a refusal leaves its details in the request.
 */
int publishing_run(Request *request, Session *session, PublishOptions *options, const char *check, Json *result,
		   Error *error);
/* Closes a locked session as published, or warns that it has changed since it was. */
void publishing_close(Request *request, Session *session);

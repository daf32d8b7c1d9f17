/* A session for one change that is made without naming a session, and published at once. */
#pragma once

#include "src/supervisor/session.h"

/*
 * A new session on head: started, and locked. The request's route must be one that `creates`. Before releasing it, the
 * caller gives it to one_off_publish() or to session_delete().
 */
Session *one_off_begin(Request *request, Error *error);
/*
 * Publishes and closes it, and fills in @result as `publish` does. After a failure the session is kept, stopped, and
 * the error names it; but one that is refused as would_revert is deleted.
 */
int one_off_publish(Request *request, Session *session, bool allow_revert, Json *result, Error *error);

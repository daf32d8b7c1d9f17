/* Keeps a token without `admin` from what the user gave a session by a flag, and from limits beyond the settings. */
#pragma once

#include "src/supervisor/request.h"
#include "src/supervisor/session.h"

/*
 * What @terms give that @most do not, in a few words; or NULL. Allowed hosts do not count: `ephrun allow` is how the
 * user answers a blocked connection, for whoever works in that session.
 */
const char *grants_find_excess(const Terms *terms, const Terms *most);
/* Fails with ERROR_FORBIDDEN: @holder has @excess. */
int grants_refuse(const char *holder, const char *excess, Error *error);

/* These are for a request that has its sandbox. */
int grants_check_limits(Request *request, Error *error);
/* Whoever acts within a session has all that the session has. */
int grants_check_session(Request *request, Error *error);
int grants_check_locked_session(Request *request, const Session *session, Error *error);

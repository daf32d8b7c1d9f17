/*
 * A lifetime is a time to live that its holder renews or suspends, and after which the session is closed, so that those
 * of a program that has gone do not pile up. Init stops the session on time. It is closed when sessions with lifetimes
 * are next made or listed, and can then be restored. Nobody chose to give up its work, so only gc deletes it.
 */
#pragma once

#include "src/supervisor/operations.h"
#include "src/supervisor/session.h"

/* For session.create, with no session locked: checks its labels, and closes the sessions whose lifetime is over. */
int lifetime_prepare(Request *request, Error *error);
/* Gives its new session, which is locked, the labels and the lifetime that it asks for. */
int lifetime_begin(Request *request, Session *session, Error *error);
/* Takes the lifetime out of @terms. Gives whether they had one. */
bool lifetime_drop(Terms *terms);

/* Whether a closed session's lifetime was what closed it. So it is taken to be if its terms cannot be read. */
bool lifetime_has_closed(const Stack *stack, const Workspace *workspace);
/* What a closed session was closed as, for users. */
const char *lifetime_closure_name(const Stack *stack, const Workspace *workspace);

Handler op_session_list, op_session_renew, op_session_suspend;

/*
 * Tells the user when a guest has ended with changes that had not come home. Home's stand-ins keep a mark, which lies
 * in the session's directory and so outlasts its runtime and the supervisor. All but loss_plan() need the session's
 * lock.
 */
#pragma once

#include "src/supervisor/facility.h"

/* Binds the mark into the session. */
int loss_plan(const Site *site, Blueprint *blueprint, Error *error);
/* Home has all that it should get from the guest that is about to end. */
void loss_rule_out(const Session *session);
/* Nothing more will come from its guest: records a loss if the mark is set. */
void loss_check(const Session *session);
/* Allocated: the warning, if a loss is on record; or NULL. */
char *loss_describe(const Session *session);
void loss_forget(const Session *session);

/* Settles a session's isolation from its risk, and its node from what it needs. */
#pragma once

#include "src/supervisor/operations.h"

/* As an Extension's `site`. */
int site_settle(Request *request, Terms *terms, bool may_move, Error *error);

Handler op_place;

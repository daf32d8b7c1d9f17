/* Boxes and operations as clients see them. A box's state is read from its session, so `ephrun extend` counts too. */
#pragma once

#include "src/supervisor/request.h"

/* In a build without these parts, their operations have no handlers. */
#if WITH_HTTP
#define BOX_CAN_SHARE true
#else
#define BOX_CAN_SHARE false
#endif
#if WITH_MISSIONS
#define BOX_CAN_START_MISSIONS true
#else
#define BOX_CAN_START_MISSIONS false
#endif

/* None of these may be called under `box_lock`. */
bool box_has_session(Supervisor *supervisor, const Json *box);
Json *box_describe(const Request *request, const Json *box);
Json *box_describe_operation(const Json *operation);

/* Whether the caller reaches the box's project. */
bool box_is_in_reach(const Request *request, const Json *box);
/* What is out of reach fails just as if it did not exist. */
Json *box_find(Request *request, const char *id, Error *error);

/* As a handler: answers with the operation and its box. If @waits, not before it has ended, or `timeout_ms` has passed.
 */
int box_answer(Request *request, const char *operation_id, bool waits, Error *error);

/* Sets @key of @to to a copy of the member of @from with that name, if there is one. */
void box_copy(Json *to, const Json *from, const char *key);

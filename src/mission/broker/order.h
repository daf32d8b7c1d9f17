/*
 * A ticket is a charter in JSON, with the pass's `token` and `port` and the caller's `upstream`. It is all that must be
 * kept to make a session's order again, with the settings and the secrets as they are then.
 */
#pragma once

#include "src/mission/broker/broker.h"

void ticket_set_charter(Json *ticket, const Charter *charter);
/* Allocated text. */
char *ticket_seal(Supervisor *supervisor, const Json *ticket, Error *error);
Json *ticket_unseal(Supervisor *supervisor, const char *sealed, Error *error);

/* See protocol.h; it lacks the `charter`. If the settings of models are faulty, those of a @former order hold. */
Json *order_draw_up(Supervisor *supervisor, const Json *ticket, const StringList *secrets, const Json *former,
		    Error *error);
bool order_gives_anything(const Json *order);

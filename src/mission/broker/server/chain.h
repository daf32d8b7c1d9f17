/* Which providers a call may go to. Reasoning state binds it to the one that gave that. */
#pragma once

#include "src/mission/broker/server/call.h"

/* Sets its `links`. ERROR_LIMIT if there are none. */
int chain_plan(Call *call, Error *error);
/* @provider has given the reasoning state with this hash. */
void chain_bind(uint64_t mark, const char *provider);
/* State that was never seen is from now on taken to be this provider's. */
void chain_note_answer(const Call *call, const char *provider);

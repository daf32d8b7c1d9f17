/* The thread that connects, again and again, renews our lease and reads the roster. It tells the supervisor its state.
 */
#pragma once

#include "src/base/json.h"

/* Takes over @advert. The first starts the thread. */
int keeper_advertise(Json *advert, bool urgent, Error *error);
/* Has the lease renewed soon. */
void keeper_hurry(void);
void keeper_stop(bool release);

/* A supervisor on another machine, which EPHRUN_URL names. Each connection to it is an ephrun-reach of its own. */
#pragma once

#include "src/base/error.h"

/* From now on, if EPHRUN_URL is set, client_connect() goes there. Gives whether it is. */
bool remote_choose(void);
bool remote_is_chosen(void);
/* A socket that speaks as a supervisor's does, for one call. */
int remote_connect(Error *error);

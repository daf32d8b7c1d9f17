/* The supervisor's hold on ephrun-httpd. Call these in a job, with no lock held. */
#pragma once

#include "src/base/json.h"
#include "src/http/protocol.h"
#include "src/supervisor/supervisor.h"

/* Makes sure that it serves, as `ephrun serve` does. Gives its URL, allocated, with no slash at the end. */
char *serve_ensure(Supervisor *supervisor, Error *error);
/* Whether it has been asked for, of this supervisor or an earlier one. */
bool serve_is_wanted(const Supervisor *supervisor);
/* Whether other machines can reach that URL. */
bool serve_is_public(void);

/* Adds @flags, which are arguments of `serve`, to those in force, and reads the settings anew. All or nothing. */
int serve_change(Supervisor *supervisor, const Json *flags, Error *error);
/* Stops it, and forgets that it was asked for. */
int serve_stop(Supervisor *supervisor, Error *error);
/* Fills in the result of `serve`. */
void serve_describe(Supervisor *supervisor, Json *result);
/* Serves again if an earlier supervisor did. */
void serve_recover(Supervisor *supervisor);
/* The supervisor is exiting. The next one will serve again. */
void serve_close(Supervisor *supervisor);

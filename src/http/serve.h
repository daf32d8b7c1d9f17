/* The supervisor's hold on ephrun-httpd. Call these in a job, with no lock held. */
#pragma once

#include "src/supervisor/supervisor.h"

/* In the state directory. Whoever first needs it makes it, with mode 0700. */
#define HTTP_DIRECTORY "http"

/* Makes sure that it serves, as `ephrun serve` does. Gives its URL, allocated, with no slash at the end. */
char *serve_ensure(Supervisor *supervisor, Error *error);
/*
 * While @wanted, the server runs even with no port, and the supervisor does not exit for want of work. This is not
 * remembered: say it again in `recover`.
 */
int serve_keep_running(Supervisor *supervisor, bool wanted, Error *error);
/* Has `nudged` called for the service of this name, if the server runs. It does not wait. */
void serve_nudge(Supervisor *supervisor, const char *service);

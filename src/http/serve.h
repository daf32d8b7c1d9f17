/* The supervisor's hold on ephrun-httpd. Call these in a job, with no lock held. */
#pragma once

#include "src/supervisor/supervisor.h"

/* In the state directory. Whoever first needs it makes it, with mode 0700. */
#define HTTP_DIRECTORY "http"

/* Makes sure that it serves, as `ephrun serve` does. Gives its URL, allocated, with no slash at the end. */
char *serve_ensure(Supervisor *supervisor, Error *error);
/* Whether other machines can reach that URL. */
bool serve_is_public(void);

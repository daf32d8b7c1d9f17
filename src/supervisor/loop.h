/* The event loop: it accepts clients, passes on what inits report, ticks while there is work, and ends when idle. */
#pragma once

#include "src/supervisor/connection.h"
#include "src/supervisor/listener.h"

typedef struct Loop {
	Supervisor *supervisor;
	Listener *listener;
	int64_t idle_exit_ms;
	sd_event *event;
	sd_event_source *accepting;
	sd_event_source *tick;
	sd_event_source *state_watch;
	Connections connections;
	size_t connections_max;
	int64_t busy_ms; /* when it last had anything to do */
} Loop;

/* The caller has blocked SIGTERM and SIGINT. After a failure too, loop_clear() must follow. */
int loop_prepare(Loop *loop, Supervisor *supervisor, Listener *listener, int64_t idle_exit_ms, Error *error);
/* Returns when the supervisor should exit, with no more clients being accepted. */
int loop_run(Loop *loop, Error *error);
/* Closes the connections. */
void loop_clear(Loop *loop);

/* Threads for what lasts as long as a session or a connection does, and so would take a worker from the jobs. */
#pragma once

#include "src/base/error.h"

#define THREADS_MAX 4096

/* After a failure, @argument is still the caller's. */
int threads_start(void (*run)(void *argument), void *argument, Error *error);
/* For those threads to poll: it is readable once they have to end. */
int threads_stop_fd(void);
bool threads_are_stopping(void);
/* Tells all, and waits for them. */
void threads_stop(void);

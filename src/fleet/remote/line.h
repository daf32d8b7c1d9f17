/*
 * The owner's end of a run's line. Its thread copies the commands' logs home, learns of their ends, and takes the
 * connections that go either way. A line that breaks is laid anew, and goes on from where the logs here end.
 */
#pragma once

#include "src/fleet/remote/tether.h"

int line_start(Tether *tether, Error *error);
/* For a command that an earlier supervisor followed: goes on with its log. Before line_start(). */
void line_resume_log(Followed *command, const char *directory);

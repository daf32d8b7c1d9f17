/*
 * The file agent: a fork of init that carries out file calls, so that init never waits for a file. It lives in the
 * session as a command does, with no capability and none of init's descriptors, so paths mean to it what they mean
 * to a command and it may do the same. It exits once it has been idle for a while.
 *
 * The session's processes can signal it. They cannot trace it or reach its socket, since it is not dumpable.
 */
#pragma once

#include <sys/types.h>

#include "src/base/macro.h"

/* Its line to the supervisor, within the agent. */
#define FILE_AGENT_SOCKET 0

/* Kills *@agent unless that is 0, and starts another in @project. Gives the socket to it, or -1 and errno. */
int file_agent_replace(pid_t *agent, int project, int cgroup);
/* Whether what waitpid() said is about the agent, and so is dealt with. */
bool file_agent_claim_child(pid_t *agent, pid_t pid, int status);

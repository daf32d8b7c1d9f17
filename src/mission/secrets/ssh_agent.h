/*
 * --ssh-agent. The socket of whoever starts the session's runtime is mounted into it, so the agent is in reach with no
 * relay, and through a supervisor's restart.
 */
#pragma once

#include "src/supervisor/facility.h"

/* Fails unless the caller has an agent that answers. */
int ssh_agent_check(const Request *request, Error *error);
void ssh_agent_plan(const Site *site, Blueprint *blueprint);
int ssh_agent_equip(const Site *site, Error *error);
/* With @asked, the call itself lends its agent, in place of any other. */
int ssh_agent_admit(Request *request, Session *session, bool asked, StringList *variables, Error *error);

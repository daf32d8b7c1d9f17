/* The library: skills, instructions and MCP servers, chosen for each mission and written in its agent's own format. */
#pragma once

#include "src/mission/agents/agents.h"

int library_check_settings(Supervisor *supervisor, const Settings *settings, Error *error);
/* As a mission is made: checks what @order asks for, and notes there the version that it gets. */
int library_choose(Request *request, Json *order, Error *error);
/* Before each turn, after agents_prepare(): writes the chosen things, and the turn's briefing, into the agent's home.
 */
int library_furnish(Request *request, const Turn *turn, StringList *argv, StringList *granted, Error *error);

/* What a session may have of git hosts and forges, as the supervisor works it out for the broker. */
#pragma once

#include "src/mission/broker/broker.h"

/*
 * Sets "forge" in @order, with the tokens that it takes, if the charter's repositories or the bound ones among @secrets
 * give the session anything. The broker's routes find it in their exchange's `client->order`.
 */
int forge_add_to_order(Supervisor *supervisor, const Settings *settings, const StringList *repositories,
		       const StringList *secrets, Json *order, Error *error);
/* These two get that member. The first adds a command's variables; the second is allocated, or NULL. */
void forge_add_variables(const Json *forge, const Pass *pass, StringList *variables);
char *forge_brief(const Json *forge, const Pass *pass);

/*
 * What a session may have of git hosts and forges, as the supervisor works it out for the broker. An order's "forge" is
 *
 *   repositories: [ HOST/OWNER/NAME ]
 *   hosts: { HOST: { kind, url, api_url, ssh_url, branch_prefix, key, fault, api_fault } }
 *
 * A host with a `fault` has no key, and serves nothing. With an `api_fault`, the key may go to its `url` alone.
 */
#pragma once

#include "src/mission/broker/broker.h"

int forge_check_settings(Supervisor *supervisor, const Settings *settings, Error *error);
/*
 * Sets "forge" in @order, which has its "mission" already, if there are @repositories. One of @secrets that is bound
 * to a forge is preferred as its token. The broker's routes find it in their exchange's `client->order`.
 */
int forge_add_to_order(Supervisor *supervisor, const Settings *settings, const StringList *repositories,
		       const StringList *secrets, Json *order, Error *error);
/* Warns of what the call has asked for in vain. @forge is that member, or NULL. */
void forge_warn(Request *request, const Json *forge);

/* These two get that member. The first adds a command's variables; the second is allocated. */
int forge_add_variables(const Json *forge, const Pass *pass, StringList *variables, Error *error);
char *forge_brief(const Json *forge);

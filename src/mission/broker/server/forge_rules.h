/* Decides which repository a request is for, and whether it is a call of the API that a session may make. */
#pragma once

#include "src/base/json.h"
#include "src/mission/broker/forge_kind.h"

/* The repository of a call, and all that its session was granted. */
typedef struct ForgeScope {
	const char *name;
	const Json *repositories;
} ForgeScope;

/*
 * The longest of an order's @repositories that @path starts with, in any letter case and with or without ".git"; or
 * NULL. @rest is then "", or starts with '/'. Only the name that is given back may go into a URL.
 */
const char *rules_find_repository(const Json *repositories, const char *path, const char **rest);
/* NULL if it is not allowed. */
const ForgeRoute *rules_find_route(const ForgeKind *kind, const char *method, const char *rest);
int rules_check_query(const ForgeRoute *route, const char *query, Error *error);
/* Appends the body as we have understood it, so that the forge can read nothing else in it. */
int rules_check_body(const ForgeRoute *route, const ForgeScope *scope, const Buffer *body, Buffer *checked,
		     Error *error);

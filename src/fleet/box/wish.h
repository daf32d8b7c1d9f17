/*
 * Turns what a caller asks of a new box into its session's terms. The user may ask for anything. An MCP server or a
 * token may only tighten what its flags and the user's settings give, and is refused where it asks for more.
 */
#pragma once

#include "src/supervisor/request.h"

#define BOX_DEFAULT_IMAGE "default"

/* Gives them as `run` takes them. @settings are those of the box's project. */
Json *wish_terms(Request *request, const Settings *settings, Error *error);
/* Adds to @capabilities what this caller may ask for. */
void wish_describe_bounds(Request *request, const Settings *settings, Json *capabilities);

/* The argument @name, a list of KEY=VALUE, as an object. */
Json *wish_read_pairs(const Request *request, const char *name, Error *error);
/* A tunnel that is yet to be opened. @subdomain may be NULL. */
Json *wish_add_tunnel(Request *request, Json *box, int64_t port, const char *subdomain, Error *error);

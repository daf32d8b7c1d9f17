/* A request's target: its path against a pattern, and its query. Lists of parameters hold NAME=VALUE, decoded. */
#pragma once

#include "src/catalog/catalog.h"

#define QUERY_PARAMETERS_MAX 256

/* Adds to @parameters only if it matches. See Endpoint for @pattern. */
bool target_match(const char *pattern, const char *path, StringList *parameters);
int target_parse_query(const char *query, StringList *parameters, Error *error);
/* Sets the member that @argument declares, or adds to it if it is a list. An object is given as JSON. */
int target_set_typed(Json *object, const Argument *argument, const char *text, Error *error);

/* The names of the events that a stream or a webhook wants. An empty list wants all. */
#pragma once

#include "src/base/json.h"

/* Adds the patterns in the list @given, each of which may be several between commas. ERROR_USAGE for a bad one. */
int event_names_parse(const Json *given, StringList *patterns, Error *error);
bool event_names_match(const StringList *patterns, const char *name);

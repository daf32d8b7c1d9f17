/* A mapped set's resources and prompts, in the protocol's forms. */
#pragma once

#include "mcp/mapped.h"

/* Arrays. */
Json *documents_list_resources(const MappedSet *set);
Json *documents_list_prompts(const MappedSet *set);

const MappedResource *documents_find_resource(const MappedSet *set, const char *uri);
/* The results of resources/read and prompts/get. */
Json *documents_read(const MappedResource *resource, const char *text);
Json *documents_get_prompt(const MappedSet *set, const char *name, const Json *arguments, Error *error);

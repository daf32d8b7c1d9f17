/* The kinds of forge: how each takes a token, and all of its API that a session may call. */
#pragma once

#include "src/base/macro.h"

typedef struct ForgeRoute {
	const char *method; /* NULL ends a table */
	const char *pattern; /* below the repository. '#' is a number, and '@' a commit's id */
	const char *members; /* all that its JSON may have, with spaces between; NULL if it takes no body */
} ForgeRoute;

typedef struct ForgeKind {
	const char *name;
	const char *git_user; /* whose password the token is */
	const char *api_scheme; /* of the Authorization header */
	const char *api_path; /* on a host of one's own */
	const char *repositories; /* below the API */
	bool has_groups; /* a repository may lie deeper than OWNER/NAME, and its path is one segment in the API */
	const ForgeRoute *routes;
	/* For an agent's briefing. */
	const char *comments;
	const char *pulls;
	const char *pull_example;
} ForgeKind;

/* NULL if there is none. */
const ForgeKind *forge_kind_find(const char *name);

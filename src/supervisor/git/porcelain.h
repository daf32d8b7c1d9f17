/* Reads what git prints for programs. It ran in a session, so the text may be anything. */
#pragma once

#include "src/base/json.h"

#define GIT_LISTED_MAX 1000

/*
 * For `status --porcelain=v2 --branch -z`: the members of git.status's result, but for `path`. NULL if it is
 * malformed.
 */
Json *porcelain_status(const Buffer *text);
/* For `for-each-ref --format=%(refname)`: sets `branches` and `omitted`. */
void porcelain_branches(const Buffer *text, Json *result);
/* For `push --porcelain`: git's flag for that branch, or '\0'. */
char porcelain_push_flag(const Buffer *text, const char *branch);

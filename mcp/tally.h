/* Sums up a list of changes that is too long to show. */
#pragma once

#include "src/base/json.h"

/*
 * As "900 under src/, 40 under tests/, 2 elsewhere", and of bounded length. It counts by the top-level directories, or
 * if one directory holds all of @changes, by those in that one.
 */
char *tally_by_directory(const Json *changes);

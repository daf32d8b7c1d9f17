/* How a grant names a repository. */
#pragma once

#include "src/base/error.h"
#include "src/base/strlist.h"

#define REPOSITORIES_MAX 32
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* Where the gateway serves a repository: its name follows. */
#define FORGE_GIT_ROOT "/git/"
#define FORGE_API_ROOT "/api/"

/* Whether @path is names with single slashes between, of which none means anything else in a URL. */
bool is_plain_path(const char *path);
/* Allocated HOST/OWNER/NAME, from that or from GitHub's OWNER/NAME, with or without ".git". */
char *repository_spell(const char *text, Error *error);
/* Adds each of @texts to @names in that form, once. */
int repositories_spell(const StringList *texts, StringList *names, Error *error);

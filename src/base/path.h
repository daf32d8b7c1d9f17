/* Paths as text. A project path is relative, has no ".", ".." or empty part, and is "" for the project's root. */
#pragma once

#include "src/base/macro.h"

/* Byte order, but '/' comes first: a directory is followed at once by all that it holds. */
int path_compare(const char *a, const char *b);
/* Either side may be "". */
char *path_join(const char *directory, const char *name);
/* The last part, within @path. */
const char *path_name(const char *path);
/* All but the last part: "" for a name alone, "/" for "/name". */
char *path_parent(const char *path);
/* Cuts the last part off a project path, in place. False if it was "" already. */
bool path_strip_last(char *path);
/* The rest of @path below @directory ("" if they are equal), or NULL if it lies elsewhere. */
const char *path_below(const char *path, const char *directory);
/* Resolves @path against the absolute @directory by its text alone, without following links. */
char *path_absolute(const char *directory, const char *path);
/* As realpath(), but NULL never means a lack of memory, which callers would take for a missing file. */
char *path_real(const char *path);
bool path_has_part(const char *path, const char *part);
/* For a list between colons: puts a backslash before each colon and backslash. */
char *path_escape_colons(const char *path);

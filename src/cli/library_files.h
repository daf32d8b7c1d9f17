/* Copies a thing of the user's into the library's working tree. */
#pragma once

#include "src/catalog/library_item.h"

/* Allocated: the name that the file or directory @source suggests. */
char *library_files_suggest_name(LibraryKind kind, const char *source);
/* All of @source is read and checked before what has that name is replaced. */
int library_files_put(int library, LibraryKind kind, const char *name, const char *source, Error *error);
int library_files_remove(int library, LibraryKind kind, const char *name, Error *error);

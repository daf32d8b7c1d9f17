/* What the file agent does for each call. Relative paths start at its working directory. */
#pragma once

#include "runtime/files/call.h"

int file_perform(const FileCall *call, FileAnswer *answer, Error *error);
/* Removes the directories that a call @made, but for those that a command has put something into meanwhile. */
void file_unmake_parents(const StringList *made);

/* What the file agent does for each call. Relative paths start at its working directory. */
#pragma once

#include "runtime/files/call.h"

int file_perform(const FileCall *call, FileAnswer *answer, Error *error);

/* Reading head's files without a session. */
#pragma once

#include "runtime/files/call.h"
#include "src/supervisor/request.h"

/* Syncs, and carries out a read, a list or a stat. Links are followed as long as they stay in the project. */
int head_file_call(Request *request, const FileCall *call, FileAnswer *answer, Error *error);

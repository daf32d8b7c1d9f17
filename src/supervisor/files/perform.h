/* Where a file call is carried out: in the request's session, or else on head. */
#pragma once

#include "runtime/files/call.h"
#include "src/supervisor/request.h"

/* A change to head is made in a session of its own and published, which adds `revision` to the request's result. */
int files_perform(Request *request, FileCall *call, FileAnswer *answer, Error *error);

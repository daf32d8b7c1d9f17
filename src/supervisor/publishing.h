/* Publish and apply, as the operations and `run --publish` share them: the locks, the freeze, and the words. */
#pragma once

#include "overlay/apply.h"
#include "overlay/publish.h"
#include "src/supervisor/session.h"

/* Needs the session's lock. Fills in @result; a refusal leaves its details in the request. */
int publishing_run(Request *request, Session *session, PublishOptions *options, Json *result, Error *error);
int publishing_apply(Request *request, const ApplyOptions *options, Json *result, Error *error);

/*
 * Carries operations out, each in a job, by the supervisor's ordinary calls. An operation is on the disk before it is
 * answered, and each of its calls has a key, so a later supervisor takes it again without doing anything twice.
 */
#pragma once

#include "src/supervisor/request.h"

#define BOX_UNFINISHED_MAX 1024
#define BOX_UNFINISHED_EACH_MAX 64

/* A new one on @box, for the caller of @request. Its `order` is to be filled in. */
Json *box_new_operation(const Request *request, const Json *box, const char *kind);
/* Under `box_lock`: stores the operations, with @box, and starts them. @box and @another may be NULL. */
int box_begin(Request *request, Json *box, Json *operation, Json *another, Error *error);

/* For the extension. */
void box_work_recover(Supervisor *supervisor);
void box_work_stop(Supervisor *supervisor);

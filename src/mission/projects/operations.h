/* What the handlers of the operations on projects share. */
#pragma once

#include "src/mission/projects/project.h"

/* op_grant.c */
Handler op_project_grant_show, op_project_grant, op_project_link;
/* Lays the call's arguments over @grant. */
int grant_amend(const Request *request, Grant *grant, Error *error);

/* op_plan.c */
Handler op_project_plan;

/* op_tasks.c */
Handler op_project_tasks, op_project_verify;
/* Answers with the tracks that @keys name, as far as they fit; or with all if that is NULL. */
int tasks_answer(Request *request, const StringList *keys, Error *error);

/*
 * Under the missions' lock and in a transaction: takes the project's missions off @track, or with NULL, out of the
 * project. ERROR_BUSY if one is underway.
 */
int project_release_missions(Db *db, const char *slug, const char *track, Error *error);

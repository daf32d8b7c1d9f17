/*
 * Boxes and their operations, in boxes.db, each as one JSON object. There is no file until the first box is made.
 * Everything here needs `box_lock`, under which nothing slow is done but a commit.
 *
 * A box has `id`, `project`, `checkout`, `spec`, `tunnels`, the place that was foreseen for it, and while it is made or
 * deleted a `phase`. An operation is as clients see it, plus `tunnel_id`, and until it has ended its `order`.
 */
#pragma once

#include "overlay/verify/findings.h"
#include "src/base/json.h"
#include "src/supervisor/supervisor.h"

#define BOX_OPERATIONS_KEPT 256

extern pthread_mutex_t box_lock;

/* An allocated UUID. */
char *box_new_id(void);
/* As RFC 3339. */
void box_set_time(Json *object, const char *key, int64_t milliseconds);

/* ERROR_NOT_FOUND is as box_refuse_unknown() gives it. */
Json *box_load(Supervisor *supervisor, const char *id, Error *error);
Json *box_load_operation(Supervisor *supervisor, const char *id, Error *error);
/* @what is "box" or "operation". */
int box_refuse_unknown(const char *what, const char *id, Error *error);
/* Arrays, oldest first. */
Json *box_load_all(Supervisor *supervisor, Error *error);
Json *box_load_unfinished(Supervisor *supervisor, Error *error);
/* That of each box. */
int box_list_tenants(Supervisor *supervisor, StringList *tenants, Error *error);

/* Stamps and stores them, durably and all or none. Any may be NULL. */
int box_save(Supervisor *supervisor, Json *box, Json *operation, Json *another, Error *error);
/* With its operations. */
int box_forget(Supervisor *supervisor, const char *id, Error *error);
void box_records_close(void);
/* For `doctor --store`. This takes the lock itself. */
void box_records_examine(Supervisor *supervisor, Findings *findings);

const char *box_tenant(const Json *box);
Json *box_find_tunnel(const Json *box, const char *id);
bool box_operation_has_ended(const Json *operation);

/* What a worker does for an owner. Each method's params have `twin`: the owner's `sandbox`, and a `key` of its choice.
 */
#pragma once

#include "src/fleet/link/link.h"
#include "src/supervisor/session.h"

/* The keys of a mirror's twins, in its records. */
#define TWIN_KEYS_SCHEMA                                              \
	"CREATE TABLE IF NOT EXISTS twin_keys (key TEXT PRIMARY KEY," \
	" workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE)"

/* "NODE/ID", as a mirror's `origin`; NULL unless @params name a twin well. */
char *worker_read_origin(const char *node, const Json *params, const char **key, Error *error);
/* The id of the twin that has @key, or 0. */
int worker_find_key(const Sandbox *mirror, const char *key, int64_t *id, Error *error);
int worker_is_twin(const Stack *stack, int64_t id, Error *error);
/* The twin that @call names, locked. */
Session *worker_acquire(const LinkRequest *call, Error *error);

int worker_open(LinkRequest *call, Error *error);
int worker_take_objects(LinkRequest *call, Error *error);
int worker_edit(LinkRequest *call, Error *error);

/* Idempotency keys: a mutation that is asked for again under the same key is not done twice. */
#pragma once

#include "overlay/db.h"
#include "src/base/text.h"
#include "src/catalog/catalog.h"

extern const char idempotency_schema[];

/* Starts as { 0 }. */
typedef struct KeyClaim {
	Db *db;
	char *key;
	bool retry; /* an earlier call with the key was cut short, and may have done its work */
} KeyClaim;

/*
 * Waits, for a time, while another call holds the key. If one has succeeded, gives its result in *@result. Else the key
 * is held until idempotency_release(), and *@operation_id is that of the first call with it.
 */
int idempotency_claim(KeyClaim *claim, Db *db, const Operation *operation, const Json *params, ShortText *operation_id,
		      Json **result, Error *error);
/* Records @result, unless it is NULL for a failure. */
void idempotency_release(KeyClaim *claim, const Json *result);
/* Forgets keys after a week. */
int idempotency_expire(Db *db, Error *error);

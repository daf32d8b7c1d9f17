/* Idempotency keys: a mutation that is asked for again under the same key is not done twice. */
#pragma once

#include "overlay/db.h"
#include "src/base/text.h"
#include "src/catalog/catalog.h"

extern const char idempotency_schema[];

/* Starts as { 0 }. */
typedef struct KeyRow {
	ShortText id;
	uint64_t digest;
	const char *operation;
} KeyRow;

typedef struct KeyClaim {
	Db *db;
	char *key;
	bool retry; /* an earlier call with the key did not succeed, and may have done some of its work */
	bool unanswered; /* it did not fail either: it was cut short or cancelled, and may have done all of it */
	bool unrecorded; /* `row` could not be written; if the call succeeds all the same, that is tried again */
	KeyRow row;
} KeyClaim;

#define KEY_IS_HELD 1

/*
 * KEY_IS_HELD while another call holds the key. If one has succeeded, gives its result in *@result. Else the key
 * is held until idempotency_release(), and *@operation_id is that of the first call with it.
 */
int idempotency_claim(KeyClaim *claim, Db *db, const Operation *operation, const Json *params, ShortText *operation_id,
		      Json **result, Error *error);
/* Records @outcome, a result or a failure, unless it is NULL. A call that failed is done again when it is repeated. */
void idempotency_release(KeyClaim *claim, bool succeeded, const Json *outcome);

/* The last call with a key. Starts as { 0 }. */
typedef struct KeyedCall {
	char *id;
	char *operation;
	int64_t started_ms;
	int64_t ended_ms;
	Json *outcome; /* NULL if it has not ended, or was cut short */
	bool succeeded;
	bool held; /* it is in flight */
} KeyedCall;

void keyed_call_clear(KeyedCall *call);
/* 1 if there is one with @name as its key or its id. */
int idempotency_find(Db *db, const char *name, KeyedCall *call, Error *error);
/* Forgets keys after a week. */
int idempotency_expire(Db *db, Error *error);

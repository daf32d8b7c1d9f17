/* The records of webhooks and of their deliveries, which share the feed's database. Times are since 1970. */
#pragma once

#include "overlay/db.h"
#include "src/base/json.h"

extern const char outbox_schema[];

typedef struct Webhook {
	char *id;
	char *url;
	char *secret;
	char *sandbox_id; /* this and `tenant` may be NULL */
	char *tenant;
	int64_t timeout_ms;
	int64_t backoff_ms;
	int64_t retry_for_ms;
	int64_t queue_max;
	int64_t failures; /* attempts in a row */
	int64_t paused_ms; /* nothing is sent before this */
} Webhook;

void webhook_clear(Webhook *webhook);
#define _cleanup_webhook_ _cleanup_(webhook_clear)

int webhook_insert(Db *db, const Webhook *webhook, const StringList *names, Error *error);
/* ERROR_NOT_FOUND, as webhook_refuse_unknown() words it, if there is none. */
int webhook_load(Db *db, const char *id, Webhook *webhook, Error *error);
void webhook_refuse_unknown(const char *id, Error *error);
int webhook_delete(Db *db, const StringList *ids, Error *error);
/* Appends it to @list as `webhook ls` gives it; or all, if @id is NULL. */
int webhook_describe(Db *db, const char *id, Json *list, Error *error);

typedef struct Outgoing {
	int64_t serial;
	char *id;
	char *body;
	int64_t attempts;
} Outgoing;

void outgoing_clear(Outgoing *delivery);

/* What an attempt came to, and what follows from that. */
typedef struct Attempt {
	int64_t status; /* 0 for no answer */
	const char *fault; /* NULL if it was delivered */
	int64_t retry_ms; /* when to try this one again */
	int64_t paused_ms; /* if the trouble is the receiver's and not this delivery's: when to try any again */
	bool disables;
} Attempt;

/* Within a transaction: queues @event for each webhook that wants it, and then keeps every queue within its limit. */
int outbox_add(Db *db, const char *id, const char *tenant, const Json *event, Error *error);
int outbox_trim(Db *db, Error *error);
/* Appends the ids of the webhooks for which something is pending. */
int outbox_list_owed(Db *db, StringList *ids, Error *error);
/* Gives the oldest delivery that is due. If none is, its id is NULL, and *@due_ms is when one will be, or 0. */
int outbox_next(Db *db, const Webhook *webhook, Outgoing *delivery, int64_t *due_ms, Error *error);
int outbox_settle(Db *db, const Webhook *webhook, const Outgoing *delivery, const Attempt *attempt, Error *error);
/* As `webhook retry` and `webhook log`. */
int outbox_requeue(Db *db, const char *webhook, const StringList *deliveries, int64_t *count, Error *error);
int outbox_describe(Db *db, const char *webhook, const char *state, int64_t count, Json *result, Error *error);

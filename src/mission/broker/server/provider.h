/* A provider of an order: how it is addressed, and how it has lately answered for each model. */
#pragma once

#include "src/mission/broker/server/dialect.h"
#include "src/mission/broker/server/relay.h"

/* NULL if the order has none of that name. */
const Json *provider_find(const Json *order, const char *name);
bool provider_speaks(const Json *provider, Dialect dialect);

/* A RelaySpec for a provider, with what it points to. Starts as { 0 }. */
typedef struct Approach {
	RelaySpec spec;
	char *url;
	StringList headers;
	StringList keys;
} Approach;

/* Adds the provider's key to `headers`. @path is as a session gives it. Without a @body, it is a GET. */
void approach_make(Approach *approach, const Client *client, const Json *provider, Dialect dialect, const char *path,
		   const Buffer *body);
void approach_clear(Approach *approach);

typedef enum HealthState {
	HEALTHY,
	RATE_LIMITED, /* it is not asked before `until_ms` */
	FAILING, /* it is asked last, until it has passed a check or answered */
} HealthState;

typedef struct Health {
	uint64_t identity;
	char *provider;
	char *model;
	HealthState state;
	unsigned failures;
	int64_t until_ms;
	int64_t used_ms;
	char fault[128];
	Relay *check;
} Health;

/* Good until the next call. Sessions that give a provider the same URL and key share it. */
Health *health_of(const Json *provider, const char *model);
void health_succeed(Health *health);
/* With @status 0 for no answer. @retry_after may be NULL. */
void health_fail(Health *health, unsigned status, const char *retry_after, const char *fault);
/* Asks a failing provider for its list of models, if its cool-down is over. */
void health_check(Health *health, const Client *client, const Json *provider, Dialect dialect);
/* Whether another provider might do better. */
bool status_is_providers_fault(unsigned status);
/* As model.ls gives it. */
Json *health_describe(void);

/* What an owner knows of a twin: a row of `bonds` in the sandbox's records, a table that the first one makes. */
#pragma once

#include "src/base/clock.h"
#include "src/fleet/link/link.h"
#include "src/fleet/mirror/digest.h"
#include "src/fleet/mirror/wire.h"
#include "src/supervisor/session.h"

/* These numbers are stored. */
typedef enum BondState {
	BOND_OPENING = 0, /* the twin may not be there */
	BOND_OPEN = 1,
	BOND_UNWANTED = 2, /* the twin is to go, whatever it holds */
} BondState;

/* In place of an epoch: no files have come from this twin yet. */
#define BOND_UNHEARD (-1)

typedef struct Bond {
	ShortText key;
	char node[80];
	/* The record. An id can be used again once its record has gone. */
	int64_t workspace;
	int64_t created_ms;
	BondState state;
	LayerList agreed; /* the sealed layers that were the twin's files when the two last agreed */
	DigestText picture; /* of those, if they came from the twin as they are; else "" */
	int64_t epoch; /* of the worker's lease, when they came */
	bool has_misses; /* conflicts that wait for the twin's versions */
} Bond;

/* 0 if the record has none that is wanted. */
int bond_load(const Stack *stack, int64_t workspace, int64_t created_ms, Bond *bond, Error *error);
int bond_load_key(const Stack *stack, const char *key, Bond *bond, Error *error);
/* Of those with @node, or with NULL of all. */
int bond_list_keys(const Stack *stack, const char *node, StringList *keys, Error *error);
/* Of those whose record is closed or gone, or that are unwanted. */
int bond_list_due(const Stack *stack, StringList *keys, Error *error);
int bond_save(const Stack *stack, const Bond *bond, Error *error);
int bond_forget(const Stack *stack, const Bond *bond, Error *error);

/* A record with its bond. Whoever has one holds the session's lock, or for a closed one the sandbox's `tidy_lock`. */
typedef struct Record {
	Sandbox *sandbox;
	Workspace *workspace;
	Bond bond;
} Record;

/* 0 if it has no twin. */
int record_of(Session *session, Record *record, Error *error);
/* New params that name the twin. */
Json *record_params(const Record *record);
/* Stores the record as @next, and the bond as it is, together. */
int record_commit(Record *record, const Workspace *next, Error *error);

/* After the failure @error of a call: whether the worker says it has no such twin. Others can be "not found" too. */
bool record_twin_is_gone(const Record *record, const Error *error);

/* For an answer, once all has been sent. The worker may have a large project to store or to read. */
#define ANSWER_MAX_MS HOUR_MS

/* A call with a stream. Starts as { 0 }. */
typedef struct Exchange {
	LinkPending *pending;
	Wire wire;
	int64_t deadline_ms;
} Exchange;

int exchange_begin(Exchange *exchange, const Record *record, const char *method, const Json *params, Error *error);
/* @result is that of our part. Gives the answer, or NULL with the failure that says most. */
Json *exchange_finish(Exchange *exchange, int result, Error *error);
void exchange_clear(Exchange *exchange);

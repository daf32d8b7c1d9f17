/* broker.db: what was spent, whose reasoning state is whose, and the deferred requests. Both processes open it. */
#pragma once

#include "src/mission/broker/broker.h"

#define MARKS_MAX 200000
#define DEFERRED_MAX 1024
#define DEFERRED_EACH_MAX 128
#define DEFERRED_BYTES_MAX (256 * MIB)
#define DEFERRED_KEPT_MS DAY_MS

Db *books_open(const char *directory, Error *error);

typedef struct Charge {
	char *mission;
	char *project; /* or NULL */
	Spend spend;
	int64_t note; /* 0 until books_note() */
} Charge;

int books_spend(Db *db, AccountKind kind, const char *name, Spend *spend, Error *error);
int books_forget(Db *db, AccountKind kind, const char *name, Error *error);
/* What an answer has cost so far. Should the broker die, the next one charges that with books_charge_notes(). */
int books_note(Db *db, Charge *charge, Error *error);
int books_charge_notes(Db *db, Error *error);
/* Within a transaction. It takes the place of the note. */
int books_charge(Db *db, const Charge *charge, Error *error);

/* A mark is the hash of a piece of reasoning state. Only the latest are kept. */
int books_add_mark(Db *db, uint64_t mark, const char *provider, Error *error);
/* *@provider is allocated, or NULL. */
int books_find_mark(Db *db, uint64_t mark, char **provider, Error *error);

/* Durably. Requests and answers come sealed, and are known by a @digest. ERROR_LIMIT if the queue is full. */
int books_defer(Db *db, const char *digest, const Json *order, const char *model, const Buffer *request, Error *error);
int books_postpone(Db *db, const char *digest, int64_t due_ms, Error *error);
/* Within a transaction. If the queue is then too large, its oldest answers go. */
int books_answer(Db *db, const char *digest, const Buffer *answer, Error *error);
int books_drop(Db *db, const char *digest, Error *error);
/* Also those that are too old, of any mission. @mission may be NULL. */
int books_drop_waiting(Db *db, const char *mission, Error *error);
/* 1 if it has been answered. */
int books_find_answer(Db *db, const char *digest, Buffer *answer, Error *error);
int books_list_waiting(Db *db, const char *mission, StringList *digests, Error *error);
int books_load_request(Db *db, const char *digest, Buffer *request, int64_t *created_ms, int64_t *due_ms, Error *error);
/* The latest of each mission that has a request waiting. */
int books_list_charters(Db *db, StringList *charters, Error *error);
/* Appends to the array @queue, as model.ls gives it. */
int books_describe_queue(Db *db, Json *queue, Error *error);

/*
 * A SQLite database that threads share. A query or a transaction holds the database's lock until it ends, so both
 * should be short. Statements are prepared once, and found again by the address of their text: pass literals.
 */
#pragma once

#include "overlay/reserve.h"
#include "src/base/buffer.h"
#include "src/base/error.h"
#include "src/base/strlist.h"

typedef struct Db Db;

typedef struct DbValue {
	enum {
		DB_END,
		DB_INTEGER,
		DB_STRING,
		DB_BYTES
	} type;
	int64_t integer;
	const char *data; /* NULL gives SQL's null */
	size_t size;
} DbValue;

#define DB_INT(value) ((DbValue){ .type = DB_INTEGER, .integer = (int64_t)(value) })
#define DB_TEXT(text) ((DbValue){ .type = DB_STRING, .data = (text) })
#define DB_BLOB(buffer) ((DbValue){ .type = DB_BYTES, .data = buffer_text(buffer), .size = (buffer)->size })
#define DB_VALUES(...) ((const DbValue[]){ __VA_ARGS__, { .type = DB_END } })

/*
 * A new file gets the tables in @schemas, which ends with NULL. It, or one of an older format, is then brought up to
 * date by schema.h's steps. One of a newer format is refused untouched.
 */
Db *db_open(const char *path, const char *const *schemas, Error *error);
/* Checks every page and every reference between tables, and holds up no other user of @db. */
int db_verify(const Db *db, Error *error);
void db_close(Db *db);
/* Puts all that was committed so far on the disk. */
int db_flush(Db *db, Error *error);
/* Only the part of that which holds up no other user of @db. It is enough if it gives 1. */
int db_flush_log(Db *db, Error *error);
/* Whichever of the two is enough. */
int db_sync(Db *db, Error *error);
/*
 * The records rely on a change to @directory that nobody has waited for, so it goes to the disk before they are next
 * sent there. Only the last is kept, since a file system's journal keeps such changes in order.
 */
void db_rest_on(Db *db, const char *directory);
/* Gives the disk back what deleted rows and the log took. Slow. */
int db_compact(Db *db, Error *error);
/* If @error is for want of space, gives up some of the reserve. True if it is then worth trying again. */
bool db_make_room(const Db *db, ReserveUse use, const Error *error);

typedef struct Query {
	Db *db;
	struct sqlite3_stmt *statement;
	int status;
} Query;

/* Strings in @values, which may be NULL, must last until the query ends. A failure shows in query_check(). */
Query db_query(Db *db, const char *sql, const DbValue *values);
void query_end(Query *query);
#define _cleanup_query_ _cleanup_(query_end)
bool query_next(Query *query);
int query_check(const Query *query, Error *error);
bool query_is_null(const Query *query, int column);
int64_t query_int(const Query *query, int column);
/* Good until the next row. NULL for SQL's null; one in a NOT NULL column reads as "", and fails the query. */
const char *query_text(const Query *query, int column);
Reader query_bytes(const Query *query, int column);

int db_run(Db *db, const char *sql, const DbValue *values, Error *error);
/* The first column of the first row, or 0. */
int db_get_int(Db *db, const char *sql, const DbValue *values, int64_t *result, Error *error);
/* Appends the first column of every row. */
int db_get_strings(Db *db, const char *sql, const DbValue *values, StringList *result, Error *error);

typedef enum Durability {
	COMMIT_ATOMIC, /* survives the death of the process; a power cut may take it back, with all that followed */
	COMMIT_DURABLE,
} Durability;

typedef struct Transaction {
	Db *db;
} Transaction;

int transaction_begin(Transaction *transaction, Db *db, Durability durability, Error *error);
int transaction_commit(Transaction *transaction, Error *error);
/* Does nothing after a commit. */
void transaction_abort(Transaction *transaction);
#define _cleanup_transaction_ _cleanup_(transaction_abort)

#include "overlay/db.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <string.h>

#include "overlay/db_inspect.h"
#include "overlay/schema.h"
#include "src/base/fault.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/shortage.h"

typedef struct Prepared {
	const char *sql;
	sqlite3_stmt *statement;
} Prepared;

struct Db {
	sqlite3 *handle;
	char *path;
	char *reserve_path;
	pthread_mutex_t lock;
	bool damaged; /* a row was seen to be, after which no answer is trusted */
	bool durable; /* commits wait for the disk */
	bool in_transaction;
	atomic_bool log_in_doubt; /* a sync of it has failed */
	char *ground; /* see db_rest_on(); NULL once it is on the disk */
	unsigned ground_serial;
	Prepared *items;
	size_t count;
	size_t capacity;
};

/* Under the lock. */
static int db_error(Db *db, int status, Error *error)
{
	bool no_room = errno == ENOSPC || errno == EDQUOT;
	int kind = status & 0xff;
	int detail = sqlite3_extended_errcode(db->handle);
	/* SQLite keeps this from its last failure of these two kinds. */
	int cause = kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN ? sqlite3_system_errno(db->handle) : 0;

	if (kind == SQLITE_NOMEM || detail == SQLITE_IOERR_NOMEM)
		out_of_memory();
	if (detail == SQLITE_IOERR_FSYNC)
		db->log_in_doubt = true;
	/* It keeps no cause for a commit that fails in a sync or an unlink. */
	if (kind == SQLITE_FULL || (kind == SQLITE_IOERR && !cause && no_room))
		cause = ENOSPC;
	if (cause || kind == SQLITE_IOERR) {
		errno = cause ? cause : EIO;
		return error_errno(error, "cannot %s the records in %s", kind == SQLITE_CANTOPEN ? "open" : "write",
				   db->path);
	}
	const char *words = kind == SQLITE_ABORT ? "their transaction was rolled back" : sqlite3_errmsg(db->handle);
	error_format(error, ERROR_FAILED, "cannot use the records in %s: %s", db->path,
		     db->damaged ? "a row is malformed" : words);
	if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB) {
		error->errnum = EUCLEAN;
		error_format_hint(error, "run 'ephrun doctor --store'");
	}
	return -1;
}

bool db_make_room(const Db *db, ReserveUse use, const Error *error)
{
	return error->code == ERROR_NO_SPACE && reserve_draw(db->reserve_path, use, error->errnum);
}

/*
 * After a failed sync the kernel takes the log's pages for written, and a later sync would succeed over a hole. The
 * log may also end in a commit that was reported as failed. So nothing counts as durable until it has been emptied.
 */
static int renew_log(Db *db, Error *error)
{
	if (!db->log_in_doubt)
		return 0;
	int status = sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	if (status != SQLITE_OK)
		return db_error(db, status, error);
	db->log_in_doubt = false;
	return 0;
}

static int run_script(Db *db, const char *sql, Error *error)
{
	int status = sqlite3_exec(db->handle, sql, NULL, NULL, NULL);

	return status == SQLITE_OK ? 0 : db_error(db, status, error);
}

static int take_step(Db *db, int format, Error *error)
{
	_cleanup_free_ char *stamp = xasprintf("PRAGMA user_version = %d", format);

	for (const Migration *migration = migrations; migration->format; migration++) {
		int64_t applies;

		if (migration->format != format)
			continue;
		if (db_get_int(db, "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name = ?",
			       DB_VALUES(DB_TEXT(migration->table)), &applies, error) < 0 ||
		    (applies && run_script(db, migration->sql, error) < 0))
			return -1;
	}
	return run_script(db, stamp, error);
}

static int create_tables(Db *db, const char *const *schemas, Error *error)
{
	if (run_script(db, "PRAGMA journal_mode = WAL; BEGIN", error) < 0)
		return -1;
	for (; *schemas; schemas++)
		if (run_script(db, *schemas, error) < 0)
			return -1;
	for (int format = STORE_FORMAT_FIRST; format <= STORE_FORMAT; format++)
		if (take_step(db, format, error) < 0)
			return -1;
	return run_script(db, "COMMIT", error);
}

/*
 * Each database carries its own format, so a crash between two of them leaves the rest for the next start. A step is
 * durable, so that store.db, which goes first, keeps an older ephrun away from all that may have followed it.
 */
static int migrate(Db *db, int format, Error *error)
{
	while (format++ < STORE_FORMAT) {
		_cleanup_transaction_ Transaction transaction = { 0 };

		if (transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 ||
		    take_step(db, format, error) < 0 || transaction_commit(&transaction, error) < 0)
			return error_context(error, "cannot bring the store to format %d", format);
	}
	return 0;
}

/*
 * When SQLite cannot open a file for writing, it tries for reading. After a passing lack of something, that would leave
 * the records read-only for good; and where the file was to be made, it would hide the cause behind ENOENT.
 */
static int open_for_sqlite(const char *path, int flags, int mode)
{
	static _Thread_local int lack;
	bool writes = (flags & O_ACCMODE) != O_RDONLY;

	if (!writes && lack) {
		errno = TAKE(lack, 0);
		return -1;
	}
	int fd = open(path, flags | O_CLOEXEC, (mode_t)mode);
	lack = fd < 0 && writes && errno != EACCES && errno != EROFS && errno != ENOENT && errno != EISDIR ? errno : 0;
	return fd;
}

static void prepare_library(void)
{
	sqlite3_vfs *system = sqlite3_vfs_find(NULL);

	if (!system)
		out_of_memory();
	system->xSetSystemCall(system, "open", (sqlite3_syscall_ptr)open_for_sqlite);
}

static int prepare_file(Db *db, const char *const *schemas, Error *error)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	int status = sqlite3_open_v2(db->path, &db->handle, flags, NULL);
	int64_t format;

	if (status != SQLITE_OK)
		return db_error(db, status, error);
	sqlite3_busy_timeout(db->handle, 5000);
	if (db_get_int(db, "PRAGMA user_version", NULL, &format, error) < 0)
		return -1;
	if (db_refuse_format(db->path, format, error) < 0) {
		sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
		return -1;
	}
	/* A checkpoint waits for the disk. db_flush() does that at quiet times, so the automatic one is a backstop. */
	if (run_script(db,
		       "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA wal_autocheckpoint = 8000;"
		       "PRAGMA journal_size_limit = 1048576; PRAGMA temp_store = MEMORY",
		       error) < 0)
		return -1;
	return format == 0 ? create_tables(db, schemas, error) : migrate(db, (int)format, error);
}

static Db *try_open(const char *path, const char *const *schemas, Error *error)
{
	Db *db = xcalloc(1, sizeof(Db));

	db->path = xstrdup(path);
	db->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	if (prepare_file(db, schemas, error) == 0)
		return db;
	db_close(db);
	return NULL;
}

Db *db_open(const char *path, const char *const *schemas, Error *error)
{
	_cleanup_free_ char *reserve = xasprintf("%s-reserve", path);
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	Db *db;

	pthread_once(&once, prepare_library);
	while (!(db = try_open(path, schemas, error)))
		if (error->code != ERROR_NO_SPACE || !reserve_draw(reserve, RESERVE_TO_GET_OUT, error->errnum))
			return NULL;
	reserve_fill(reserve);
	db->reserve_path = TAKE_POINTER(reserve);
	/* SQLite syncs the directory of a new log, but goes on if that fails. */
	db->ground = path_parent(path);
	return db;
}

int db_verify(const Db *db, Error *error)
{
	return db_verify_file(db->path, error);
}

void db_close(Db *db)
{
	if (!db)
		return;
	ARRAY_FOREACH(prepared, db)
		sqlite3_finalize(prepared->statement);
	sqlite3_close(db->handle);
	free(db->items);
	free(db->path);
	free(db->reserve_path);
	free(db->ground);
	free(db);
}

void db_rest_on(Db *db, const char *directory)
{
	pthread_mutex_lock(&db->lock);
	replace_string(&db->ground, xstrdup(directory));
	db->ground_serial++;
	pthread_mutex_unlock(&db->lock);
}

/* A sync of the log that only overwrites its blocks takes nothing else of the file system's with it. */
static int sync_ground(Db *db, Error *error)
{
	pthread_mutex_lock(&db->lock);
	_cleanup_free_ char *path = xstrdup_or_null(db->ground);
	unsigned serial = db->ground_serial;
	pthread_mutex_unlock(&db->lock);
	if (!path)
		return 0;
	_cleanup_close_ int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 ? errno != ENOENT : fsync(fd) < 0 && errno != EINVAL)
		return error_errno(error, "cannot write %s to the disk", path);
	pthread_mutex_lock(&db->lock);
	if (serial == db->ground_serial)
		replace_string(&db->ground, NULL);
	pthread_mutex_unlock(&db->lock);
	return 0;
}

int db_flush_log(Db *db, Error *error)
{
	if (sync_ground(db, error) < 0)
		return -1;
	_cleanup_free_ char *path = xasprintf("%s-wal", db->path);
	/* SQLite holds no POSIX lock on the log that closing could drop. */
	_cleanup_close_ int log = open(path, O_RDONLY | O_CLOEXEC);

	if (log < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot open %s", path);
	if (!db->log_in_doubt && fdatasync(log) < 0)
		db->log_in_doubt = true;
	if (!db->log_in_doubt)
		return 1;
	pthread_mutex_lock(&db->lock);
	int result = renew_log(db, error);
	pthread_mutex_unlock(&db->lock);
	return result < 0 ? -1 : 1;
}

int db_flush(Db *db, Error *error)
{
	reserve_fill(db->reserve_path);
	/* The long wait comes first, without the lock. */
	int logged = db_flush_log(db, error);
	if (logged < 0)
		return -1;
	pthread_mutex_lock(&db->lock);
	int status = sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
	/* A full disk can stop the checkpoint, and the log is safe without it. Freeing space must still be possible. */
	int result = status != SQLITE_OK && db_error(db, status, error) < 0 && !logged ? -1 : renew_log(db, error);
	pthread_mutex_unlock(&db->lock);
	return result;
}

int db_sync(Db *db, Error *error)
{
	int logged = db_flush_log(db, error);

	return logged == 0 ? db_flush(db, error) : MIN(logged, 0);
}

int db_compact(Db *db, Error *error)
{
	int64_t wasteful;

	if (db_get_int(db, "SELECT 4 * freelist_count > page_count FROM pragma_freelist_count, pragma_page_count", NULL,
		       &wasteful, error) < 0)
		return -1;
	pthread_mutex_lock(&db->lock);
	int result = wasteful ? run_script(db, "VACUUM", error) : 0;
	/* Unlike the mode that truncates, this does not wait for a reader, such as a backup. */
	int frames = 0;
	int copied = 0;
	if (sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_PASSIVE, &frames, &copied) == SQLITE_OK &&
	    copied == frames)
		sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	pthread_mutex_unlock(&db->lock);
	return result;
}

static int find_statement(Db *db, const char *sql, sqlite3_stmt **statement)
{
	ARRAY_FOREACH(prepared, db) {
		if (prepared->sql == sql && !sqlite3_stmt_busy(prepared->statement)) {
			*statement = prepared->statement;
			return SQLITE_OK;
		}
	}
	int status = sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, statement, NULL);
	if (status == SQLITE_OK)
		*ARRAY_PUSH(db) = (Prepared){ sql, *statement };
	return status;
}

static int bind(sqlite3_stmt *statement, int index, const DbValue *value)
{
	if (value->type == DB_INTEGER)
		return sqlite3_bind_int64(statement, index, value->integer);
	if (value->type == DB_BYTES)
		return sqlite3_bind_blob64(statement, index, value->data, value->size, SQLITE_STATIC);
	/* File names go as text too: SQLite neither checks nor changes it, and compares it byte by byte. */
	return sqlite3_bind_text(statement, index, value->data, -1, SQLITE_STATIC);
}

Query db_query(Db *db, const char *sql, const DbValue *values)
{
	Query query = { .db = db };

	pthread_mutex_lock(&db->lock);
	/* A failure can roll a transaction back. Should its owner go on, each statement would commit by itself. */
	query.status = db->in_transaction && sqlite3_get_autocommit(db->handle)
			       ? SQLITE_ABORT
			       : find_statement(db, sql, &query.statement);
	for (int i = 0; query.status == SQLITE_OK && values && values[i].type != DB_END; i++)
		query.status = bind(query.statement, i + 1, &values[i]);
	return query;
}

void query_end(Query *query)
{
	if (!query->db)
		return;
	if (query->statement) {
		sqlite3_reset(query->statement);
		sqlite3_clear_bindings(query->statement);
	}
	pthread_mutex_unlock(&query->db->lock);
	*query = (Query){ 0 };
}

bool query_next(Query *query)
{
	if (query->status == SQLITE_OK || query->status == SQLITE_ROW)
		query->status = sqlite3_step(query->statement);
	return query->status == SQLITE_ROW;
}

int query_check(const Query *query, Error *error)
{
	if (query->db->damaged)
		return db_error(query->db, SQLITE_CORRUPT, error);
	if (query->status == SQLITE_OK || query->status == SQLITE_ROW || query->status == SQLITE_DONE)
		return 0;
	return db_error(query->db, query->status, error);
}

bool query_is_null(const Query *query, int column)
{
	return sqlite3_column_type(query->statement, column) == SQLITE_NULL;
}

int64_t query_int(const Query *query, int column)
{
	return sqlite3_column_int64(query->statement, column);
}

static bool must_have_value(const Query *query, int column)
{
	const char *table = sqlite3_column_table_name(query->statement, column);
	const char *name = sqlite3_column_origin_name(query->statement, column);
	int not_null = 0;

	if (table && name)
		sqlite3_table_column_metadata(query->db->handle, "main", table, name, NULL, NULL, &not_null, NULL,
					      NULL);
	return not_null;
}

const char *query_text(const Query *query, int column)
{
	/* SQLite reads a damaged row without complaint, and that must not crash every sandbox's supervisor. */
	if (query_is_null(query, column)) {
		if (!must_have_value(query, column))
			return NULL;
		query->db->damaged = true;
		return "";
	}
	const char *text = (const char *)sqlite3_column_text(query->statement, column);
	if (!text)
		out_of_memory();
	return text;
}

Reader query_bytes(const Query *query, int column)
{
	const char *data = sqlite3_column_blob(query->statement, column);

	if (!data && sqlite3_errcode(query->db->handle) == SQLITE_NOMEM)
		out_of_memory();
	return (Reader){ .data = data, .size = (size_t)sqlite3_column_bytes(query->statement, column) };
}

int db_run(Db *db, const char *sql, const DbValue *values, Error *error)
{
	_cleanup_query_ Query query = db_query(db, sql, values);

	while (query_next(&query))
		continue;
	return query_check(&query, error);
}

int db_get_int(Db *db, const char *sql, const DbValue *values, int64_t *result, Error *error)
{
	_cleanup_query_ Query query = db_query(db, sql, values);

	*result = query_next(&query) ? query_int(&query, 0) : 0;
	return query_check(&query, error);
}

int db_get_strings(Db *db, const char *sql, const DbValue *values, StringList *result, Error *error)
{
	_cleanup_query_ Query query = db_query(db, sql, values);

	while (query_next(&query))
		strlist_add(result, query_text(&query, 0));
	return query_check(&query, error);
}

static int set_durable(Db *db, bool durable, Error *error)
{
	if (db->durable != durable &&
	    run_script(db, durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL", error) < 0)
		return -1;
	db->durable = durable;
	return 0;
}

int transaction_begin(Transaction *transaction, Db *db, Durability durability, Error *error)
{
	pthread_mutex_lock(&db->lock);
	transaction->db = db;
	if ((durability == COMMIT_DURABLE && (sync_ground(db, error) < 0 || renew_log(db, error) < 0)) ||
	    set_durable(db, durability == COMMIT_DURABLE, error) < 0 || db_run(db, "BEGIN IMMEDIATE", NULL, error) < 0)
		return -1;
	db->in_transaction = true;
	return 0;
}

int transaction_commit(Transaction *transaction, Error *error)
{
	FAULT_POINT("records.committing");
	int result = db_run(transaction->db, "COMMIT", NULL, error);

	transaction_abort(transaction);
	FAULT_POINT("records.committed");
	return result;
}

void transaction_abort(Transaction *transaction)
{
	Db *db = TAKE_POINTER(transaction->db);
	Error ignored;

	if (!db)
		return;
	db->in_transaction = false;
	if (!sqlite3_get_autocommit(db->handle))
		db_run(db, "ROLLBACK", NULL, &ignored);
	renew_log(db, &ignored);
	set_durable(db, false, &ignored);
	pthread_mutex_unlock(&db->lock);
}

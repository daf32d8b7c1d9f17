#include "overlay/db_inspect.h"

#include <endian.h>
#include <sqlite3.h>
#include <string.h>

#include "overlay/schema.h"
#include "src/base/file.h"
#include "src/base/shortage.h"

int db_refuse_format(const char *path, int64_t format, Error *error)
{
	if (format > STORE_FORMAT) {
		error_set(error, ERROR_UNSUPPORTED, "%s has format %lld, from a newer ephrun; this one knows format %d",
			  path, (long long)format, STORE_FORMAT);
		return error_hint(error, "upgrade ephrun, or set EPHRUN_HOME to another directory");
	}
	if (format == 0 || format >= STORE_FORMAT_FIRST)
		return 0;
	error_set(error, ERROR_UNSUPPORTED, "%s has format %lld, from before ephrun's first release", path,
		  (long long)format);
	return error_hint(
		error, "publish and apply its work with the build that wrote it, then move that state directory away");
}

/* A connection that only reads, and is none of a Db's. */
typedef struct Reading {
	sqlite3 *handle;
	sqlite3_stmt *statement;
} Reading;

static void reading_end(Reading *reading)
{
	sqlite3_finalize(reading->statement);
	sqlite3_close(reading->handle);
}

/* Gives SQLITE_ROW if @sql has a first row. */
static int reading_ask(Reading *reading, const char *sql)
{
	sqlite3_finalize(TAKE_POINTER(reading->statement));
	int status = sqlite3_prepare_v2(reading->handle, sql, -1, &reading->statement, NULL);
	return status == SQLITE_OK ? sqlite3_step(reading->statement) : status;
}

/* SQLite's header has `user_version` here, with the most significant byte first. */
static int64_t read_header_format(const char *path)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct {
		char magic[60];
		uint32_t format;
	} header;

	if (fd < 0 || read(fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.magic, "SQLite format 3", 16) != 0)
		return 0;
	return be32toh(header.format);
}

int db_check_format(const char *path, Error *error)
{
	_cleanup_(reading_end) Reading reading = { 0 };
	_cleanup_free_ char *log_path = xasprintf("%s-wal", path);
	int64_t format = read_header_format(path);
	struct stat file;

	/*
	 * The log may have a later header. With these settings SQLite reads it with no lock and no shared index; but it
	 * would make one that is missing, and delete that of an empty file. Any other fault is for db_open() to tell.
	 */
	if (access(log_path, F_OK) == 0 && stat(path, &file) == 0 && file.st_size > 0 &&
	    sqlite3_open_v2(path, &reading.handle, SQLITE_OPEN_READONLY, "unix-none") == SQLITE_OK &&
	    sqlite3_db_config(reading.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL) == SQLITE_OK &&
	    reading_ask(&reading, "PRAGMA locking_mode = EXCLUSIVE") == SQLITE_ROW &&
	    reading_ask(&reading, "PRAGMA user_version") == SQLITE_ROW)
		format = sqlite3_column_int64(reading.statement, 0);
	return db_refuse_format(path, format, error);
}

int db_verify_file(const char *path, Error *error)
{
	static const char *const questions[] = {
		"SELECT * FROM pragma_integrity_check(1) WHERE integrity_check != 'ok'",
		"SELECT 'a row of ' || \"table\" || ' refers to none of ' || parent FROM pragma_foreign_key_check",
	};
	_cleanup_(reading_end) Reading reading = { 0 };
	int status = sqlite3_open_v2(path, &reading.handle, SQLITE_OPEN_READONLY, NULL);

	if (status == SQLITE_OK) {
		sqlite3_busy_timeout(reading.handle, 5000);
		status = SQLITE_DONE;
	}
	for (size_t i = 0; i < ARRAY_SIZE(questions) && status == SQLITE_DONE; i++)
		status = reading_ask(&reading, questions[i]);
	if (status == SQLITE_DONE)
		return 0;
	if (status == SQLITE_NOMEM)
		out_of_memory();
	errno = status == SQLITE_CANTOPEN || status == SQLITE_IOERR ? sqlite3_system_errno(reading.handle) : 0;
	if (errno_is_passing(errno))
		return error_errno(error, "cannot read the records in %s", path);
	return error_set(error, ERROR_FAILED, "the records in %s are damaged: %s", path,
			 status == SQLITE_ROW ? (const char *)sqlite3_column_text(reading.statement, 0)
					      : sqlite3_errmsg(reading.handle));
}

#include "src/fleet/mirror/memo.h"

#include "overlay/db.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/fleet/mirror/entry.h"
#include "src/supervisor/supervisor.h"

#define KEPT_DAYS 30
/* A row that is in use is written this seldom. */
#define RENEWED_DAYS 7
#define NOTES_MAX 4096

typedef struct Note {
	Digest key;
	Digest digest;
} Note;

struct Memo {
	pthread_mutex_t lock;
	bool tried;
	Db *db;
	Note *items;
	size_t count;
	size_t capacity;
};

static const char schema[] =
	"CREATE TABLE digests (key BLOB PRIMARY KEY, digest BLOB NOT NULL, day INTEGER NOT NULL) WITHOUT ROWID;";

static Memo only = { .lock = PTHREAD_MUTEX_INITIALIZER };

#define DB_DIGEST(digest) ((DbValue){ .type = DB_BYTES, .data = (const char *)(digest)->bytes, .size = DIGEST_SIZE })

static int64_t today(void)
{
	return wall_ms() / DAY_MS;
}

Memo *memo_open(const char *state_directory)
{
	HOLD(&only.lock);
	Error error;

	if (TAKE(only.tried, true))
		return only.db ? &only : NULL;
	_cleanup_free_ char *directory = path_join(state_directory, "fleet");
	_cleanup_free_ char *path = path_join(directory, "digests.db");
	make_directories(AT_FDCWD, directory, 0700);
	only.db = db_open(path, (const char *const[]){ schema, NULL }, &error);
	if (!only.db ||
	    db_run(only.db, "DELETE FROM digests WHERE day < ?", DB_VALUES(DB_INT(today() - KEPT_DAYS)), &error) < 0)
		supervisor_log("files may be read again for each remote session: %s", error.message);
	return only.db ? &only : NULL;
}

void memo_close(void)
{
	db_close(TAKE_POINTER(only.db));
	free(TAKE_POINTER(only.items));
}

static void add_time(Buffer *facts, struct statx_timestamp time)
{
	number_write(facts, (uint64_t)time.tv_sec, 8);
	number_write(facts, time.tv_nsec, 4);
}

/* A change is stamped with the coarse clock, or on some file systems with the second. */
static bool is_settled(struct statx_timestamp changed)
{
	int64_t changed_ms = changed.tv_sec * SECOND_MS + changed.tv_nsec / 1000000;

	return clock_ms(CLOCK_REALTIME_COARSE) > changed_ms + (changed.tv_nsec == 0 ? 2 * SECOND_MS : 0);
}

bool memo_key(int directory, const char *name, bool immutable, const char *purpose, Digest *key)
{
	_cleanup_(buffer_clear) Buffer facts = { 0 };
	struct statx status;

	if (statx(directory, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) < 0)
		return false;
	/* A squash links a layer's files, which moves their ctime. The time of birth tells a reused inode as well. */
	struct statx_timestamp stamp = immutable && status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_ctime;
	buffer_append_text(&facts, purpose);
	number_write(&facts, status.stx_dev_major, 4);
	number_write(&facts, status.stx_dev_minor, 4);
	number_write(&facts, status.stx_ino, 8);
	number_write(&facts, status.stx_size, 8);
	add_time(&facts, status.stx_mtime);
	add_time(&facts, stamp);
	*key = digest_of_bytes(facts.data, facts.size);
	return is_settled(stamp);
}

static bool look_up(Memo *memo, const Digest *key, Digest *digest, int64_t *day)
{
	_cleanup_query_ Query query =
		db_query(memo->db, "SELECT digest, day FROM digests WHERE key = ?", DB_VALUES(DB_DIGEST(key)));
	Reader bytes = query_next(&query) ? query_bytes(&query, 0) : (Reader){ 0 };

	if (bytes.size != DIGEST_SIZE)
		return false;
	memcpy(digest->bytes, bytes.data, DIGEST_SIZE);
	*day = query_int(&query, 1);
	return true;
}

bool memo_find(Memo *memo, const Digest *key, Digest *digest)
{
	int64_t day;

	if (!memo || !look_up(memo, key, digest, &day))
		return false;
	if (day < today() - RENEWED_DAYS)
		memo_note(memo, key, digest);
	return true;
}

static void write_notes(Memo *memo)
{
	_cleanup_transaction_ Transaction transaction = { 0 };
	size_t count = TAKE(memo->count, 0);
	Error ignored;

	if (count == 0 || transaction_begin(&transaction, memo->db, COMMIT_ATOMIC, &ignored) < 0)
		return;
	for (const Note *note = memo->items; note < memo->items + count; note++)
		if (db_run(memo->db, "INSERT OR REPLACE INTO digests VALUES (?, ?, ?)",
			   DB_VALUES(DB_DIGEST(&note->key), DB_DIGEST(&note->digest), DB_INT(today())), &ignored) < 0)
			return;
	transaction_commit(&transaction, &ignored);
}

void memo_note(Memo *memo, const Digest *key, const Digest *digest)
{
	if (!memo)
		return;
	HOLD(&memo->lock);
	*ARRAY_PUSH(memo) = (Note){ *key, *digest };
	if (memo->count >= NOTES_MAX)
		write_notes(memo);
}

void memo_flush(Memo *memo)
{
	if (!memo)
		return;
	HOLD(&memo->lock);
	write_notes(memo);
}

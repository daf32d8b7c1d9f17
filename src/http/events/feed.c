#include "src/http/events/feed.h"

#include <inttypes.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/http/webhook/outbox.h"
#include "src/http/webhook/sender.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/registry.h"

#define FEED_FILE "http/events.db"
#define BATCH_MAX 1000

static const char schema[] =
	"CREATE TABLE feed_birth (time INTEGER NOT NULL);"
	/* `id` and `time` are those of the last event that was copied. */
	"CREATE TABLE feed_sources (sandbox TEXT PRIMARY KEY, tenant TEXT NOT NULL, id INTEGER NOT NULL,"
	" time INTEGER NOT NULL, removed INTEGER NOT NULL DEFAULT 0);"
	"CREATE TABLE feed (position INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, event TEXT NOT NULL);"
	"CREATE TRIGGER feed_bound AFTER INSERT ON feed WHEN new.position % 1000 = 0"
	" BEGIN DELETE FROM feed WHERE position <= new.position - 100000; END;";

const char feed_topic;

static struct {
	Supervisor *supervisor;
	atomic_bool exists;
	/* Held while logs are copied, and taken before any other lock. */
	pthread_mutex_t copy_lock;
	Db *db;
	int64_t birth;
	/* Taken under any other, for these. */
	pthread_mutex_t lock;
	SandboxList behind;
	bool has_job; /* that has yet to take them */
} feed = { .copy_lock = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER };

/* How far a sandbox's log has been copied. */
typedef struct Source {
	bool known;
	bool removed;
	int64_t id;
	int64_t time_ms;
} Source;

static void mark_behind(Sandbox *sandbox)
{
	HOLD(&feed.lock);

	ARRAY_FOREACH(item, &feed.behind)
		if (*item == sandbox)
			return;
	*ARRAY_PUSH(&feed.behind) = sandbox_ref(sandbox);
}

static void catch_up(_unused_ void *argument)
{
	Error error;

	if (feed_use(&error))
		return;
	supervisor_log("cannot add to the feed of events: %s", error.message);
	HOLD(&feed.lock);
	feed.has_job = false;
}

static void hear_of(Sandbox *sandbox)
{
	mark_behind(sandbox);
	HOLD(&feed.lock);
	if (!TAKE(feed.has_job, true))
		jobs_add(feed.supervisor->jobs, JOB_INTERNAL, catch_up, NULL);
}

/* Takes over @event. @mark tells it from the sandbox's other events, and is the same if it is ever copied again. */
static int add(const char *sandbox_id, const char *tenant, const char *mark, Json *event, Error *error)
{
	_cleanup_json_ Json *owned = event;
	_cleanup_(buffer_clear) Buffer text = { 0 };
	_cleanup_free_ char *id = xasprintf("msg_%s_%s", sandbox_id, mark);

	json_set_string(owned, "sandbox_id", sandbox_id);
	json_write(&text, owned);
	if (db_run(feed.db, "INSERT INTO feed VALUES (NULL, ?, ?)", DB_VALUES(DB_TEXT(tenant), DB_TEXT(text.data)),
		   error) < 0)
		return -1;
	return outbox_add(feed.db, id, tenant, owned, error);
}

/* One that is in no sandbox's own log. */
static int add_own(const char *sandbox_id, const char *tenant, const char *what, int64_t time_ms, Error *error)
{
	_cleanup_free_ char *name = xasprintf("sandbox.%s", what);
	Json *event = json_new(JSON_OBJECT);

	json_set_integer(event, "time_ms", time_ms);
	json_set_string(event, "name", name);
	return add(sandbox_id, tenant, what, event, error);
}

static int load_source(const Sandbox *sandbox, Source *source, Error *error)
{
	_cleanup_query_ Query query = db_query(feed.db, "SELECT removed, id, time FROM feed_sources WHERE sandbox = ?",
					       DB_VALUES(DB_TEXT(sandbox->id)));

	*source = query_next(&query)
			  ? (Source){ true, query_int(&query, 0), query_int(&query, 1), query_int(&query, 2) }
			  : (Source){ 0 };
	return query_check(&query, error);
}

static int save_source(const Sandbox *sandbox, const Source *source, Error *error)
{
	return db_run(feed.db, "INSERT OR REPLACE INTO feed_sources VALUES (?, ?, ?, ?, ?)",
		      DB_VALUES(DB_TEXT(sandbox->id), DB_TEXT(sandbox->tenant), DB_INT(source->id),
				DB_INT(source->time_ms), DB_INT(source->removed)),
		      error);
}

static bool step_back(void *context, const Event *event)
{
	Source *source = context;
	bool copied = event->time_ms <= source->time_ms;

	source->id = copied ? event->id : event->id - 1;
	return !copied;
}

/* A power cut can take the end of a log, whose ids then go to later events. Their times give those away. */
static int find_place(const Sandbox *sandbox, Source *source, Error *error)
{
	int64_t first;
	int64_t last;

	if (events_range(sandbox->stack, &first, &last, error) < 0)
		return -1;
	source->id = MIN(source->id, last);
	return events_list(sandbox->stack, &(EventFilter){ .last = source->id, .newest_first = true }, step_back,
			   source, error);
}

static bool collect(void *events, const Event *event)
{
	json_append(events, journal_describe(event));
	return json_count(events) < BATCH_MAX;
}

/* Copies some of its log, and gives 1 if more may be left. No two databases are ever locked together. */
static int copy_batch(const Sandbox *sandbox, Error *error)
{
	_cleanup_json_ Json *events = json_new(JSON_ARRAY);
	_cleanup_transaction_ Transaction transaction = { 0 };
	bool removed = sandbox->removed;
	Source source;

	if (load_source(sandbox, &source, error) < 0)
		return -1;
	if (source.removed)
		return 0;
	if (sandbox->loaded && (find_place(sandbox, &source, error) < 0 ||
				events_list(sandbox->stack, &(EventFilter){ .after = source.id, .last = INT64_MAX },
					    collect, events, error) < 0)) {
		if (!removed)
			return -1;
		supervisor_log("cannot read the last events of %s: %s", sandbox->id, error->message);
	}
	if (source.known && !removed && json_count(events) == 0)
		return 0;
	if (transaction_begin(&transaction, feed.db, COMMIT_ATOMIC, error) < 0 ||
	    (!source.known && add_own(sandbox->id, sandbox->tenant, "created", sandbox->created_ms, error) < 0))
		return -1;
	JSON_FOREACH(event, events) {
		source.id = json_get_integer(event, "id");
		source.time_ms = json_get_integer(event, "time_ms");
		_cleanup_free_ char *mark = xasprintf("%" PRId64 "_%" PRId64, source.id, source.time_ms);
		if (add(sandbox->id, sandbox->tenant, mark, json_copy(event), error) < 0)
			return -1;
	}
	bool more = json_count(events) == BATCH_MAX;
	source.removed = removed && !more;
	if ((source.removed && add_own(sandbox->id, sandbox->tenant, "removed", wall_ms(), error) < 0) ||
	    save_source(sandbox, &source, error) < 0 || outbox_trim(feed.db, error) < 0 ||
	    transaction_commit(&transaction, error) < 0)
		return -1;
	waiting_wake(feed.supervisor->waiting, &feed_topic);
	senders_proceed(feed.db);
	return more;
}

/* A log that cannot be copied is tried again with the next event, and holds up no other. */
static void copy_all(void)
{
	pthread_mutex_lock(&feed.lock);
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = TAKE_STRUCT(feed.behind);
	feed.has_job = false;
	pthread_mutex_unlock(&feed.lock);

	ARRAY_FOREACH(sandbox, &sandboxes) {
		Error error;
		int result;

		while ((result = copy_batch(*sandbox, &error)) > 0)
			continue;
		if (result < 0) {
			supervisor_log("cannot add the events of %s to the feed: %s", (*sandbox)->id, error.message);
			mark_behind(*sandbox);
		}
	}
}

/* What the sandboxes' logs hold by now is not news. */
static int begin(const SandboxList *sandboxes, Error *error)
{
	_cleanup_free_ Source *sources = xcalloc(sandboxes->count + 1, sizeof(Source));
	_cleanup_transaction_ Transaction transaction = { 0 };
	int64_t first;

	for (size_t i = 0; i < sandboxes->count; i++) {
		const Sandbox *sandbox = sandboxes->items[i];

		/* Where its log is not open yet, find_place() will go by the time. */
		sources[i].id = INT64_MAX;
		if (sandbox->loaded && events_range(sandbox->stack, &first, &sources[i].id, error) < 0)
			return -1;
		sources[i].time_ms = wall_ms();
	}
	feed.birth = wall_ms();
	if (transaction_begin(&transaction, feed.db, COMMIT_DURABLE, error) < 0 ||
	    db_run(feed.db, "INSERT INTO feed_birth VALUES (?)", DB_VALUES(DB_INT(feed.birth)), error) < 0)
		return -1;
	for (size_t i = 0; i < sandboxes->count; i++)
		if (save_source(sandboxes->items[i], &sources[i], error) < 0)
			return -1;
	return transaction_commit(&transaction, error);
}

static bool is_listed(const SandboxList *sandboxes, const char *id)
{
	ARRAY_FOREACH(sandbox, sandboxes)
		if (text_equal((*sandbox)->id, id))
			return true;
	return false;
}

static int note_removed(const char *id, Error *error)
{
	_cleanup_(strlist_clear) StringList tenant = { 0 };

	if (db_get_strings(feed.db, "SELECT tenant FROM feed_sources WHERE sandbox = ?", DB_VALUES(DB_TEXT(id)),
			   &tenant, error) < 0 ||
	    add_own(id, tenant.count > 0 ? tenant.items[0] : "", "removed", wall_ms(), error) < 0)
		return -1;
	return db_run(feed.db, "UPDATE feed_sources SET removed = 1 WHERE sandbox = ?", DB_VALUES(DB_TEXT(id)), error);
}

/* An earlier supervisor may have died before it could tell of a removal. */
static int resume(const SandboxList *sandboxes, Error *error)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, feed.db, COMMIT_ATOMIC, error) < 0 ||
	    db_run(feed.db, "DELETE FROM feed_sources WHERE removed", NULL, error) < 0 ||
	    db_get_strings(feed.db, "SELECT sandbox FROM feed_sources", NULL, &ids, error) < 0)
		return -1;
	ARRAY_FOREACH(id, &ids)
		if (!is_listed(sandboxes, *id) && note_removed(*id, error) < 0)
			return -1;
	return transaction_commit(&transaction, error);
}

static int open_database(Error *error)
{
	_cleanup_free_ char *path = path_join(feed.supervisor->instance.state_directory, FEED_FILE);
	_cleanup_free_ char *directory = path_parent(path);
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };

	/* It holds the webhooks' secrets, and SQLite gives its log the same mode. */
	_cleanup_close_ int fd =
		make_directories(AT_FDCWD, directory, 0700) < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || fchmod(fd, 0600) < 0)
		return error_errno(error, "cannot make %s", path);
	/* Closing it later would drop SQLite's locks. */
	close_fd(&fd);
	feed.exists = true;
	journal_listen(hear_of);
	if (!(feed.db = db_open(path, (const char *const[]){ schema, outbox_schema, NULL }, error)))
		return -1;
	registry_list(feed.supervisor->registry, &sandboxes);
	if (db_get_int(feed.db, "SELECT time FROM feed_birth", NULL, &feed.birth, error) < 0 ||
	    (feed.birth ? resume(&sandboxes, error) : begin(&sandboxes, error)) < 0) {
		db_close(TAKE_POINTER(feed.db));
		return -1;
	}
	ARRAY_FOREACH(sandbox, &sandboxes)
		mark_behind(*sandbox);
	senders_proceed(feed.db);
	return 0;
}

Db *feed_use(Error *error)
{
	HOLD(&feed.copy_lock);

	if (!feed.db && open_database(error) < 0) {
		if (error->errnum == EUCLEAN)
			error_format_hint(error, "with no supervisor running, move " FEED_FILE "* out of the state "
						 "directory, and add the webhooks again");
		return NULL;
	}
	copy_all();
	return feed.db;
}

bool feed_exists(void)
{
	return feed.exists;
}

int64_t feed_birth(void)
{
	return feed.birth;
}

void feed_open(Supervisor *supervisor)
{
	_cleanup_free_ char *path = path_join(supervisor->instance.state_directory, FEED_FILE);

	feed.supervisor = supervisor;
	feed.exists = access(path, F_OK) == 0;
	if (feed.exists)
		journal_listen(hear_of);
}

void feed_recover(_unused_ Supervisor *supervisor)
{
	if (feed.exists)
		catch_up(NULL);
}

void feed_examine(Supervisor *supervisor, Findings *findings)
{
	Error error;

	if (!feed.exists)
		return;
	const Db *db = feed_use(&error);
	if (!db || db_verify(db, &error) < 0)
		findings_add_records(findings, supervisor->instance.state_directory, FEED_FILE,
				     "the webhooks must then be added again", &error);
}

/* Events that came as the supervisor wound down may have started a job. What is left is for the next one to copy. */
void feed_close(Supervisor *supervisor)
{
	journal_listen(NULL);
	jobs_wait(supervisor->jobs);
	sandbox_list_clear(&feed.behind);
	db_close(TAKE_POINTER(feed.db));
}

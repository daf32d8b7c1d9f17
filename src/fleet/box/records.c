#include "src/fleet/box/records.h"

#include "overlay/db.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/base/text.h"
#include "src/supervisor/registry.h"

static const char schema[] =
	"CREATE TABLE boxes (serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, json TEXT NOT NULL);"
	"CREATE TABLE box_operations (serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
	" box TEXT NOT NULL REFERENCES boxes (id) ON DELETE CASCADE, ended INTEGER NOT NULL, json TEXT NOT NULL);"
	"CREATE INDEX box_operations_by_box ON box_operations (box, serial);"
	"CREATE INDEX box_operations_unfinished ON box_operations (serial) WHERE ended = 0;";
static const char with_tenants[] = "ALTER TABLE boxes ADD COLUMN tenant TEXT NOT NULL DEFAULT '" DEFAULT_TENANT "';"
				   "CREATE INDEX boxes_by_tenant ON boxes (tenant);";

pthread_mutex_t box_lock = PTHREAD_MUTEX_INITIALIZER;
static Db *db;

char *box_new_id(void)
{
	return xasprintf("%s-%s-4%s-a%s-%s", random_hex(8).text, random_hex(4).text, random_hex(3).text,
			 random_hex(3).text, random_hex(12).text);
}

void box_set_time(Json *object, const char *key, int64_t milliseconds)
{
	const time_t seconds = milliseconds / SECOND_MS;
	struct tm parts = { 0 };
	char text[64];

	gmtime_r(&seconds, &parts);
	json_set_string(object, key, strftime(text, sizeof(text), "%FT%TZ", &parts) > 0 ? text : "");
}

/* 0 if there is no file, and none is to be made. */
static int open_records(Supervisor *supervisor, bool create, Error *error)
{
	if (db)
		return 1;
	_cleanup_free_ char *path = path_join(supervisor->instance.state_directory, "boxes.db");
	/* It holds variables, and SQLite gives its log the same mode. */
	int fd = open(path, O_WRONLY | O_CLOEXEC | (create ? O_CREAT : 0), 0600);

	if (fd < 0)
		return errno == ENOENT && !create ? 0 : error_errno(error, "cannot open %s", path);
	close_fd(&fd);
	db = db_open(path, (const char *const[]){ schema, with_tenants, NULL }, error);
	return db ? 1 : -1;
}

void box_records_close(void)
{
	if (db)
		db_close(TAKE_POINTER(db));
}

void box_records_examine(Supervisor *supervisor, Findings *findings)
{
	Error error;

	pthread_mutex_lock(&box_lock);
	int opened = open_records(supervisor, false, &error);
	pthread_mutex_unlock(&box_lock);
	if (opened < 0 || (opened && db_verify(db, &error) < 0))
		findings_add_records(findings, supervisor->instance.state_directory, "boxes.db",
				     "the boxes then stay as plain sessions", &error);
}

static Json *load(Supervisor *supervisor, const char *sql, const DbValue *values, Error *error)
{
	_cleanup_(strlist_clear) StringList rows = { 0 };
	_cleanup_json_ Json *found = json_new(JSON_ARRAY);
	int opened = open_records(supervisor, false, error);

	if (opened < 0 || (opened && db_get_strings(db, sql, values, &rows, error) < 0))
		return NULL;
	ARRAY_FOREACH(row, &rows) {
		Json *record = json_parse(*row, strlen(*row), error);

		if (!record) {
			error->code = ERROR_FAILED;
			error_context(error, "boxes.db is damaged");
			return NULL;
		}
		json_append(found, record);
	}
	return TAKE_POINTER(found);
}

int box_refuse_unknown(const char *what, const char *id, Error *error)
{
	error_set(error, ERROR_NOT_FOUND, "there is no %s '%.100s'", what, id);
	return error_hint(error, "%s",
			  text_equal(what, "box") ? "'ephrun box ls' lists them, and so does the tool sandbox_list"
						  : "give the id that a call on a box has answered with");
}

static Json *load_one(Supervisor *supervisor, const char *sql, const char *what, const char *id, Error *error)
{
	_cleanup_json_ Json *found = load(supervisor, sql, DB_VALUES(DB_TEXT(id)), error);

	if (json_count(found) > 0)
		return json_copy(json_at(found, 0));
	if (found)
		box_refuse_unknown(what, id, error);
	return NULL;
}

Json *box_load(Supervisor *supervisor, const char *id, Error *error)
{
	return load_one(supervisor, "SELECT json FROM boxes WHERE id = lower(?)", "box", id, error);
}

Json *box_load_operation(Supervisor *supervisor, const char *id, Error *error)
{
	return load_one(supervisor, "SELECT json FROM box_operations WHERE id = lower(?)", "operation", id, error);
}

Json *box_load_all(Supervisor *supervisor, Error *error)
{
	return load(supervisor, "SELECT json FROM boxes ORDER BY serial", NULL, error);
}

Json *box_load_unfinished(Supervisor *supervisor, Error *error)
{
	return load(supervisor, "SELECT json FROM box_operations WHERE ended = 0 ORDER BY serial", NULL, error);
}

int box_list_tenants(Supervisor *supervisor, StringList *tenants, Error *error)
{
	int opened = open_records(supervisor, false, error);

	return opened <= 0 ? opened : db_get_strings(db, "SELECT tenant FROM boxes", NULL, tenants, error);
}

const char *box_tenant(const Json *box)
{
	return json_get_string(json_get(box, "spec"), "tenant");
}

static char *stamp(Json *record)
{
	Buffer text = { 0 };
	int64_t now_ms = wall_ms();

	if (!json_get(record, "created_ms"))
		json_set_integer(record, "created_ms", now_ms);
	json_set_integer(record, "updated_ms", now_ms);
	json_write(&text, record);
	return buffer_take(&text);
}

static int save_box(Json *box, Error *error)
{
	_cleanup_free_ char *text = stamp(box);

	return db_run(
		db, "INSERT INTO boxes (id, json, tenant) VALUES (?1, ?2, ?3) ON CONFLICT (id) DO UPDATE SET json = ?2",
		DB_VALUES(DB_TEXT(json_get_string(box, "id")), DB_TEXT(text), DB_TEXT(box_tenant(box))), error);
}

static int save_operation(Json *operation, Error *error)
{
	_cleanup_free_ char *text = stamp(operation);
	const char *id = json_get_string(operation, "id");
	const char *box = json_get_string(operation, "sandbox_id");

	if (db_run(db,
		   "INSERT INTO box_operations (id, box, ended, json) VALUES (?1, ?2, ?3, ?4)"
		   " ON CONFLICT (id) DO UPDATE SET ended = ?3, json = ?4",
		   DB_VALUES(DB_TEXT(id), DB_TEXT(box), DB_INT(box_operation_has_ended(operation)), DB_TEXT(text)),
		   error) < 0)
		return -1;
	return db_run(db,
		      "DELETE FROM box_operations WHERE box = ?1 AND ended AND id != ?2 AND serial <="
		      " (SELECT serial FROM box_operations WHERE box = ?1 ORDER BY serial DESC LIMIT 1 OFFSET ?3)",
		      DB_VALUES(DB_TEXT(box), DB_TEXT(id), DB_INT(BOX_OPERATIONS_KEPT)), error);
}

int box_save(Supervisor *supervisor, Json *box, Json *operation, Json *another, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (open_records(supervisor, true, error) < 0 ||
	    transaction_begin(&transaction, db, COMMIT_DURABLE, error) < 0 || (box && save_box(box, error) < 0) ||
	    (operation && save_operation(operation, error) < 0) || (another && save_operation(another, error) < 0))
		return -1;
	return transaction_commit(&transaction, error);
}

int box_forget(Supervisor *supervisor, const char *id, Error *error)
{
	if (open_records(supervisor, true, error) < 0)
		return -1;
	return db_run(db, "DELETE FROM boxes WHERE id = ?", DB_VALUES(DB_TEXT(id)), error);
}

Json *box_find_tunnel(const Json *box, const char *id)
{
	Json *tunnel;

	for (size_t i = 0; id && (tunnel = json_at(json_get(box, "tunnels"), i)); i++)
		if (text_equal(json_get_string(tunnel, "id"), id))
			return tunnel;
	return NULL;
}

bool box_operation_has_ended(const Json *operation)
{
	const char *state = json_get_string(operation, "state");

	return text_equal(state, "succeeded") || text_equal(state, "failed");
}

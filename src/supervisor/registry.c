#include "src/supervisor/registry.h"

#include "overlay/db_inspect.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/path.h"
#include "src/supervisor/idempotency.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/store/label.h"

/* Each takes an inotify instance, of which a user has 128 by default. */
#define SANDBOXES_PER_CHECKOUT_MAX 32
/* Each holds a database open. */
#define EMPTY_SANDBOXES_PER_TENANT_MAX 256

static const char schema[] =
	"CREATE TABLE sandboxes (id TEXT PRIMARY KEY, checkout TEXT, tenant TEXT NOT NULL, created INTEGER NOT NULL,"
	" ready INTEGER NOT NULL, image TEXT NOT NULL);"
	/* Only directories named here are ever deleted, so losing this file loses no one's work. */
	"CREATE TABLE removed (id TEXT PRIMARY KEY);";

struct Registry {
	Supervisor *supervisor;
	Db *db;
	pthread_mutex_t lock;
	SandboxList sandboxes;
};

void sandbox_list_clear(SandboxList *sandboxes)
{
	ARRAY_FOREACH(sandbox, sandboxes)
		sandbox_unref(*sandbox);
	free(sandboxes->items);
	*sandboxes = (SandboxList){ 0 };
}

static int insert(Registry *registry, const Sandbox *sandbox, Error *error)
{
	return db_run(registry->db, "INSERT INTO sandboxes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		      DB_VALUES(DB_TEXT(sandbox->id), DB_TEXT(sandbox_checkout(sandbox)), DB_TEXT(sandbox->tenant),
				DB_INT(sandbox->created_ms), DB_INT(sandbox->ready), DB_TEXT(sandbox->image ?: ""),
				DB_TEXT(sandbox->name), DB_TEXT(sandbox->maker), DB_TEXT(sandbox->origin),
				DB_TEXT(sandbox->origin ? sandbox->path : NULL)),
		      error);
}

static int load(Registry *registry, Error *error)
{
	_cleanup_query_ Query query = db_query(registry->db,
					       "SELECT id, checkout, tenant, created, ready, image, name, maker, "
					       "origin, place FROM sandboxes ORDER BY rowid",
					       NULL);

	while (query_next(&query)) {
		Sandbox *sandbox = sandbox_new(registry->supervisor, query_text(&query, 0), query_text(&query, 1),
					       query_text(&query, 2), query_int(&query, 3));
		sandbox->ready = query_int(&query, 4);
		sandbox->image = *query_text(&query, 5) ? xstrdup(query_text(&query, 5)) : NULL;
		sandbox->name = xstrdup_or_null(query_text(&query, 6));
		sandbox->maker = xstrdup_or_null(query_text(&query, 7));
		sandbox_set_origin(sandbox, query_text(&query, 8), query_text(&query, 9));
		*ARRAY_PUSH(&registry->sandboxes) = sandbox;
	}
	return query_check(&query, error);
}

bool registry_was_removed(Registry *registry, const char *id)
{
	int64_t count;
	Error ignored;

	return db_get_int(registry->db, "SELECT count(*) FROM removed WHERE id = ?", DB_VALUES(DB_TEXT(id)), &count,
			  &ignored) == 0 &&
	       count > 0;
}

static int compare_age(const void *left, const void *right)
{
	const Sandbox *a = *(Sandbox *const *)left;
	const Sandbox *b = *(Sandbox *const *)right;

	return (a->created_ms > b->created_ms) - (a->created_ms < b->created_ms);
}

/* Lists the sandboxes that store.db does not know, as when it was lost or put back from an older backup. */
static void adopt_unlisted(Registry *registry)
{
	_cleanup_free_ char *path = path_join(registry->supervisor->instance.state_directory, "sandboxes");
	_cleanup_close_ int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_(strlist_clear) StringList ids = { 0 };
	_cleanup_(sandbox_list_clear) SandboxList found = { 0 };
	Error error;

	if (fd >= 0)
		list_directory(fd, &ids);
	ARRAY_FOREACH(id, &ids) {
		_cleanup_(sandbox_unrefp) Sandbox *listed = registry_find_id(registry, *id, &error);
		Sandbox *sandbox =
			listed || registry_was_removed(registry, *id) ? NULL : label_read(registry->supervisor, *id);

		if (sandbox)
			*ARRAY_PUSH(&found) = sandbox;
	}
	array_sort(found.items, found.count, sizeof(Sandbox *), compare_age);
	ARRAY_FOREACH(item, &found) {
		Sandbox *sandbox = *ARRAY_PUSH(&registry->sandboxes) = sandbox_ref(*item);
		int result = insert(registry, sandbox, &error);

		supervisor_log("the sandbox %s, of %s, was not in store.db: %s", sandbox->id,
			       sandbox_checkout(sandbox) ?: "no checkout",
			       result == 0 ? "it is listed again" : error.message);
	}
}

int registry_check_format(const Instance *instance, Error *error)
{
	_cleanup_free_ char *path = path_join(instance->state_directory, "store.db");

	return db_check_format(path, error);
}

Registry *registry_open(Supervisor *supervisor, Error *error)
{
	_cleanup_free_ char *path = path_join(supervisor->instance.state_directory, "store.db");
	Registry *registry = xmalloc(sizeof(Registry));

	*registry = (Registry){ .supervisor = supervisor, .lock = PTHREAD_MUTEX_INITIALIZER };
	registry->db = db_open(path, (const char *const[]){ schema, idempotency_schema, NULL }, error);
	if (registry->db && load(registry, error) == 0) {
		adopt_unlisted(registry);
		return registry;
	}
	if (error->errnum == EUCLEAN)
		error_format_hint(error, CURE_REGISTRY);
	registry_close(registry);
	return NULL;
}

void registry_close(Registry *registry)
{
	if (!registry)
		return;
	sandbox_list_clear(&registry->sandboxes);
	db_close(registry->db);
	free(registry);
}

Db *registry_db(const Registry *registry)
{
	return registry->db;
}

void registry_list(Registry *registry, SandboxList *sandboxes)
{
	HOLD(&registry->lock);

	ARRAY_FOREACH(sandbox, &registry->sandboxes)
		*ARRAY_PUSH(sandboxes) = sandbox_ref(*sandbox);
}

Sandbox *registry_find_id(Registry *registry, const char *id, Error *error)
{
	HOLD(&registry->lock);

	ARRAY_FOREACH(sandbox, &registry->sandboxes)
		if (text_equal((*sandbox)->id, id))
			return sandbox_ref(*sandbox);
	error_set(error, ERROR_NOT_FOUND, "there is no sandbox '%.100s'", id);
	error_hint(error, "'ephrun sandbox ls' lists them");
	return NULL;
}

Sandbox *registry_find_serial(Registry *registry, uint32_t serial)
{
	HOLD(&registry->lock);

	ARRAY_FOREACH(sandbox, &registry->sandboxes)
		if ((*sandbox)->serial == serial)
			return sandbox_ref(*sandbox);
	return NULL;
}

static Sandbox *find_oldest(const Registry *registry, const SandboxOrder *order)
{
	ARRAY_FOREACH(sandbox, &registry->sandboxes)
		if (text_equal(sandbox_checkout(*sandbox), order->checkout) &&
		    text_equal((*sandbox)->tenant, order->tenant) && text_equal((*sandbox)->name, order->name) &&
		    text_equal((*sandbox)->maker, order->maker) && text_equal((*sandbox)->origin, order->origin))
			return *sandbox;
	return NULL;
}

Sandbox *registry_find_default(Registry *registry, const char *root)
{
	HOLD(&registry->lock);
	Sandbox *oldest = find_oldest(registry, &(SandboxOrder){ .checkout = root, .tenant = DEFAULT_TENANT });

	return oldest ? sandbox_ref(oldest) : NULL;
}

/* The innermost one around @directory; one without a snapshot counts only for its own root. */
static Sandbox *find_enclosing(const Registry *registry, const char *directory)
{
	Sandbox *best = NULL;

	ARRAY_FOREACH(item, &registry->sandboxes) {
		const char *rest = (*item)->has_checkout ? path_below(directory, (*item)->path) : NULL;
		if (rest && (!*rest || (*item)->ready) && (!best || strlen((*item)->path) > strlen(best->path)))
			best = *item;
	}
	return best;
}

/* Home may be a repository of dotfiles, and is no project for all that. */
static char *find_root(const char *directory, const char *home)
{
	_cleanup_free_ char *candidate = xstrdup(directory);

	while (*candidate && !path_below(home, candidate)) {
		_cleanup_free_ char *git = path_join(candidate, ".git");
		if (access(git, F_OK) == 0)
			return TAKE_POINTER(candidate);
		path_strip_last(candidate);
	}
	return xstrdup(directory);
}

static int check_root(const Registry *registry, const char *root, const char *home, Error *error)
{
	static const char *const reserved[] = { "/proc", "/sys", "/dev", "/run", "/tmp", "/var/tmp", "/usr", "/etc" };
	_cleanup_free_ char *state = path_real(registry->supervisor->instance.state_directory);
	const char *what = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		if (path_below(reserved[i], root) || (i < 2 && path_below(root, reserved[i])))
			what = "it is one of the system's directories";
	if (state && path_below(root, state))
		what = "it is within ephrun's own state";
	if (path_below(home, root))
		what = text_equal(home, root) ? "it is your home directory" : "it holds your home directory";
	if (!what)
		return 0;
	error_set(error, ERROR_USAGE, "%s cannot be a project: %s", root, what);
	return error_hint(error, "change to the project's own directory, or name it with -C DIR");
}

static int check_room(const Registry *registry, const SandboxOrder *order, size_t wanted, Error *error)
{
	size_t most = order->checkout ? SANDBOXES_PER_CHECKOUT_MAX : EMPTY_SANDBOXES_PER_TENANT_MAX;
	size_t count = 0;

	ARRAY_FOREACH(sandbox, &registry->sandboxes)
		count += text_equal(sandbox_checkout(*sandbox), order->checkout) &&
			 (order->checkout || text_equal((*sandbox)->tenant, order->tenant));
	if (count + wanted <= most)
		return 0;
	if (order->checkout)
		error_set(error, ERROR_LIMIT, "%s has %zu sandboxes, and may have %zu", order->checkout, count, most);
	else
		error_set(error, ERROR_LIMIT, "the tenant %s has %zu sandboxes with no checkout, and may have %zu",
			  order->tenant, count, most);
	return error_hint(error, "delete some, or use several sessions of one sandbox");
}

static Sandbox *add(Registry *registry, const SandboxOrder *order, Error *error)
{
	_cleanup_(sandbox_unrefp) Sandbox *sandbox =
		sandbox_new(registry->supervisor, random_hex(12).text, order->checkout, order->tenant, wall_ms());
	_cleanup_transaction_ Transaction transaction = { 0 };

	sandbox->name = xstrdup_or_null(order->name);
	sandbox->maker = xstrdup_or_null(order->maker);
	sandbox_set_origin(sandbox, order->origin, order->place);
	if (transaction_begin(&transaction, registry->db, COMMIT_ATOMIC, error) < 0 ||
	    insert(registry, sandbox, error) < 0 || transaction_commit(&transaction, error) < 0)
		return NULL;
	return *ARRAY_PUSH(&registry->sandboxes) = TAKE_POINTER(sandbox);
}

static Sandbox *add_if_room(Registry *registry, const SandboxOrder *order, size_t wanted, Error *error)
{
	Sandbox *sandbox = check_room(registry, order, wanted, error) < 0 ? NULL : add(registry, order, error);

	return sandbox ? sandbox_ref(sandbox) : NULL;
}

Sandbox *registry_add(Registry *registry, const SandboxOrder *order, size_t wanted, Error *error)
{
	HOLD(&registry->lock);

	return add_if_room(registry, order, wanted, error);
}

Sandbox *registry_obtain(Registry *registry, const SandboxOrder *order, Error *error)
{
	HOLD(&registry->lock);
	Sandbox *found = find_oldest(registry, order);

	return found ? sandbox_ref(found) : add_if_room(registry, order, 1, error);
}

static char *locate(const Registry *registry, const char *directory, const char *home, Reach reach, Error *error)
{
	const Sandbox *found = find_enclosing(registry, directory);

	if (found && (reach == REACH_ANY || text_equal(found->path, directory)))
		return xstrdup(found->path);
	_cleanup_free_ char *resolved = path_real(home);
	const char *real_home = resolved ? resolved : home;
	_cleanup_free_ char *root = find_root(directory, real_home);
	if (found && path_below(found->path, root))
		return xstrdup(found->path);
	return check_root(registry, root, real_home, error) < 0 ? NULL : TAKE_POINTER(root);
}

char *registry_find_root(Registry *registry, const char *directory, const char *home, Reach reach, Error *error)
{
	HOLD(&registry->lock);

	return locate(registry, directory, home, reach, error);
}

int registry_resolve(Registry *registry, const char *directory, const char *home, Reach reach, bool create,
		     Sandbox **sandbox, Error *error)
{
	HOLD(&registry->lock);
	_cleanup_free_ char *root = locate(registry, directory, home, reach, error);

	if (!root)
		return -1;
	const SandboxOrder order = { .checkout = root, .tenant = DEFAULT_TENANT };
	Sandbox *found = find_oldest(registry, &order);
	if (!found && create && !(found = add(registry, &order, error)))
		return -1;
	*sandbox = found ? sandbox_ref(found) : NULL;
	return 0;
}

void registry_label(Sandbox *sandbox)
{
	Error error;

	/* It is only a copy, and each supervisor tries again. */
	if (sandbox->stack && label_write(sandbox, &error) < 0 && !sandbox->removed)
		supervisor_log("%s", error.message);
}

int registry_mark_ready(Registry *registry, Sandbox *sandbox, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, registry->db, COMMIT_DURABLE, error) < 0 ||
	    db_run(registry->db, "UPDATE sandboxes SET ready = 1 WHERE id = ?", DB_VALUES(DB_TEXT(sandbox->id)),
		   error) < 0 ||
	    transaction_commit(&transaction, error) < 0)
		return -1;
	sandbox->ready = true;
	registry_label(sandbox);
	return 0;
}

int registry_set_image(Registry *registry, Sandbox *sandbox, const char *image, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, registry->db, COMMIT_DURABLE, error) < 0 ||
	    db_run(registry->db, "UPDATE sandboxes SET image = ? WHERE id = ?",
		   DB_VALUES(DB_TEXT(image), DB_TEXT(sandbox->id)), error) < 0 ||
	    transaction_commit(&transaction, error) < 0)
		return -1;
	pthread_mutex_lock(&sandbox->lock);
	replace_string(&sandbox->image, *image ? xstrdup(image) : NULL);
	pthread_mutex_unlock(&sandbox->lock);
	registry_label(sandbox);
	return 0;
}

static int delete_record(Registry *registry, const Sandbox *sandbox, Error *error)
{
	_cleanup_transaction_ Transaction transaction = { 0 };

	if (transaction_begin(&transaction, registry->db, COMMIT_DURABLE, error) < 0 ||
	    db_run(registry->db, "DELETE FROM sandboxes WHERE id = ?", DB_VALUES(DB_TEXT(sandbox->id)), error) < 0 ||
	    db_run(registry->db, "INSERT OR IGNORE INTO removed VALUES (?)", DB_VALUES(DB_TEXT(sandbox->id)), error) <
		    0)
		return -1;
	return transaction_commit(&transaction, error);
}

int registry_remove(Registry *registry, Sandbox *sandbox, Error *error)
{
	SandboxList *list = &registry->sandboxes;

	if (delete_record(registry, sandbox, error) < 0)
		return -1;
	sandbox->removed = true;
	journal_on_event(sandbox);
	HOLD(&registry->lock);
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i] == sandbox) {
			memmove(list->items + i, list->items + i + 1, (--list->count - i) * sizeof(Sandbox *));
			sandbox_unref(sandbox);
			break;
		}
	}
	return 0;
}

void registry_clear_debris(Registry *registry)
{
	_cleanup_(strlist_clear) StringList ids = { 0 };
	Error ignored;

	db_get_strings(registry->db, "SELECT id FROM removed", NULL, &ids, &ignored);
	ARRAY_FOREACH(id, &ids) {
		_cleanup_free_ char *path =
			xasprintf("%s/sandboxes/%s", registry->supervisor->instance.state_directory, *id);

		if (remove_tree(AT_FDCWD, path) == 0)
			db_run(registry->db, "DELETE FROM removed WHERE id = ?", DB_VALUES(DB_TEXT(*id)), &ignored);
	}
}

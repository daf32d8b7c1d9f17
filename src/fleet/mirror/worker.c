/* Finds a twin, gives its files, and deletes it. */
#include "src/fleet/mirror/worker.h"

#include "overlay/fork/pile.h"
#include "src/base/path.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/mirror/cache.h"
#include "src/fleet/mirror/entry.h"
#include "src/fleet/mirror/give.h"
#include "src/fleet/mirror/mirror.h"
#include "src/supervisor/own_call.h"
#include "src/supervisor/recovery.h"

static bool is_id(const char *text)
{
	return text && *text && strlen(text) <= 32 && text[strspn(text, "0123456789abcdef")] == '\0';
}

char *worker_read_origin(const char *node, const Json *params, const char **key, Error *error)
{
	const char *sandbox = json_get_string(json_get(params, "twin"), "sandbox");

	*key = json_get_string(json_get(params, "twin"), "key");
	if (is_id(sandbox) && is_id(*key))
		return xasprintf("%s/%s", node, sandbox);
	error_set(error, ERROR_NOT_FOUND, "the call names no session");
	return NULL;
}

int worker_find_key(const Sandbox *mirror, const char *key, int64_t *id, Error *error)
{
	*id = 0;
	if (db_run(mirror->stack->db, TWIN_KEYS_SCHEMA, NULL, error) < 0)
		return -1;
	return db_get_int(mirror->stack->db, "SELECT workspace FROM twin_keys WHERE key = ?", DB_VALUES(DB_TEXT(key)),
			  id, error);
}

int worker_is_twin(const Stack *stack, int64_t id, Error *error)
{
	int64_t count;

	if (db_get_int(stack->db, "SELECT count(*) FROM sqlite_master WHERE name = 'twin_keys'", NULL, &count, error) <
		    0 ||
	    (count > 0 && db_get_int(stack->db, "SELECT count(*) FROM twin_keys WHERE workspace = ?",
				     DB_VALUES(DB_INT(id)), &count, error) < 0))
		return -1;
	return count > 0;
}

/* Someone on this node has discarded it, which is no reason for its owner to lose it. */
static int reopen(Sandbox *mirror, int64_t id, Error *error)
{
	_cleanup_json_ Json *params = json_new(JSON_OBJECT);
	Workspace workspace;
	int found = workspace_load(mirror->stack, id, &workspace, error);

	if (found <= 0 || workspace.closure == CLOSED_NOT) {
		/* It may be on its way to the list. */
		HOLD(&mirror->stack_lock);
		return MIN(found, 0);
	}
	json_set_string(params, "sandbox_id", mirror->id);
	json_set_string(params, "session", workspace.name);
	_cleanup_(session_unrefp) Session *rival = session_find(mirror, workspace.name);
	_cleanup_free_ char *other = xasprintf("%.50s-%s", workspace.name, random_hex(8).text);
	if (rival)
		json_set_string(params, "as", other);
	_cleanup_json_ Json *result = own_call(mirror->supervisor, OPERATION_RESTORE, params, NULL, error);
	return result ? 0 : -1;
}

static int find_in(Sandbox *mirror, const char *key, Session **twin, Error *error)
{
	int64_t id;

	if (recovery_load(mirror, error) < 0 || worker_find_key(mirror, key, &id, error) < 0)
		return -1;
	if (id == 0 || (*twin = session_find_id(mirror, id)))
		return 0;
	if (reopen(mirror, id, error) < 0)
		return -1;
	/* A later one of the same name is restored first. */
	*twin = session_find_id(mirror, id);
	return *twin ? 0 : error_set(error, ERROR_BUSY, "the session was closed on its node");
}

Session *mirror_find_twin(Supervisor *supervisor, const char *node, const Json *params, Error *error)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	const char *key;
	_cleanup_free_ char *origin = worker_read_origin(node, params, &key, error);
	Session *twin = NULL;

	if (!origin)
		return NULL;
	registry_list(supervisor->registry, &sandboxes);
	ARRAY_FOREACH(sandbox, &sandboxes)
		if (text_equal((*sandbox)->origin, origin) && (find_in(*sandbox, key, &twin, error) < 0 || twin))
			return twin;
	error_set(error, ERROR_NOT_FOUND, "the node no longer has that session");
	error_hint(error, "'ephrun node recover NODE' goes on here with the files that last came home");
	return NULL;
}

Session *worker_acquire(const LinkRequest *call, Error *error)
{
	Session *twin = mirror_find_twin(call->supervisor, call->node, call->params, error);

	if (!twin)
		return NULL;
	lock_take(&twin->lock);
	if (!twin->closed)
		return twin;
	session_release(twin);
	error_set(error, ERROR_BUSY, "the session was just being closed on its node");
	return NULL;
}

/* All that a twin has written, as one directory. */
typedef struct Picture {
	Stock stock;
	Digest digest;
	const Stack *stack;
	char *joined;
} Picture;

static void picture_clear(Picture *picture)
{
	stock_clear(&picture->stock);
	if (picture->joined)
		remove_tree(picture->stack->fd, picture->joined);
	free(picture->joined);
}

/* For one that has been forked on this node. */
static int join_written(const Session *twin, Picture *picture, Error *error)
{
	_cleanup_(written_clear) Written layers = { 0 };
	const Workspace *workspace = &twin->workspace;
	const Stack *stack = picture->stack;

	picture->joined = xasprintf("%s/joined-%s", workspace_path(twin->id).text, random_hex(8).text);
	if (workspace_open_written(stack, workspace, &layers, error) < 0)
		return -1;
	for (size_t i = 0; i < workspace->mounted.count; i++) {
		int fd = open_beneath(stack->fd, layer_tree_path(workspace->mounted.items[i]).text, O_RDONLY, 0);

		if ((*ARRAY_PUSH(&layers) = fd) < 0)
			return error_errno(error, "cannot open a layer");
	}
	_cleanup_close_ int joined = mkdirat(stack->fd, picture->joined, 0700) < 0
					     ? -1
					     : open_beneath(stack->fd, picture->joined, O_RDONLY | O_DIRECTORY, 0);
	return joined < 0 ? error_errno(error, "cannot make %s", picture->joined)
			  : pile_join(&layers, workspace_own_count(workspace), joined, error);
}

static int mend(const LinkRequest *call, Session *twin, Error *error)
{
	_cleanup_(request_freep) Request *request = request_new_internal(twin->sandbox, NULL, NULL);
	_cleanup_free_ char *upper = path_join(workspace_path(twin->id).text, WORKSPACE_UPPER);

	if (json_get_boolean(call->params, "stop"))
		session_stop(twin);
	if (make_directories(twin->sandbox->stack->fd, upper, 0700) < 0)
		return error_errno(error, "cannot make %s", upper);
	return request_load_settings(request, error) < 0 ? -1 : session_mend(request, twin, error);
}

static int take_picture(const LinkRequest *call, const Session *twin, Picture *picture, Error *error)
{
	_cleanup_free_ char *upper = path_join(workspace_path(twin->id).text, WORKSPACE_UPPER);

	picture->stack = twin->sandbox->stack;
	picture->stock.memo = memo_open(call->supervisor->instance.state_directory);
	picture->stock.distrusts = json_get_boolean(call->params, "distrust");
	if (twin->workspace.sealed.count > 0 && join_written(twin, picture, error) < 0)
		return -1;
	return stock_add_upper(&picture->stock, picture->stack->fd, picture->joined ?: upper, &picture->digest, error);
}

static bool has_processes(Session *twin)
{
	_cleanup_(process_list_clear) ProcessList processes = { 0 };
	Error unknown;

	return twin->runtime &&
	       (runtime_list_processes(twin->runtime, &processes, &unknown) < 0 || processes.count > 0);
}

/* It stays locked only if we freeze it, so that commands can start while large files travel. */
static int worker_fetch(LinkRequest *call, Error *error)
{
	_cleanup_session_ Session *twin = worker_acquire(call, error);
	_cleanup_(sandbox_unrefp) _unused_ Sandbox *mirror = twin ? sandbox_ref(twin->sandbox) : NULL;
	_cleanup_(session_thaw) Session *frozen = NULL;
	_cleanup_(picture_clear) Picture picture = { 0 };
	_cleanup_(wire_clear) Wire wire = { .fd = call->stream };
	bool freezes = json_get_boolean(call->params, "freeze");

	if (!twin || mend(call, twin, error) < 0 || (freezes && session_freeze(&frozen, twin, error) < 0))
		return -1;
	json_set_integer(call->result, "epoch", link_own_epoch(call->supervisor));
	json_set_boolean(call->result, "running", !freezes && has_processes(twin));
	if (take_picture(call, twin, &picture, error) < 0)
		return -1;
	if (!frozen)
		session_release(TAKE_POINTER(twin));
	buffer_append(&wire.out, picture.digest.bytes, DIGEST_SIZE);
	return give_all(&wire, &picture.stock, error);
}

static int check_is_home(const LinkRequest *call, Session *twin, Error *error)
{
	_cleanup_(picture_clear) Picture picture = { 0 };
	Digest home;

	session_stop(twin);
	if (mend(call, twin, error) < 0 || take_picture(call, twin, &picture, error) < 0)
		return -1;
	if (digest_parse(json_get_string(call->params, "picture"), &home) && digest_equal(&home, &picture.digest))
		return 0;
	return error_set(error, ERROR_BUSY, "the session has changed since its files went home");
}

static int worker_drop(LinkRequest *call, Error *error)
{
	_cleanup_(cache_use_end) CacheUse use = { 0 };
	_cleanup_session_ Session *twin = worker_acquire(call, error);

	if (!twin || (!json_get_boolean(call->params, "unwanted") && check_is_home(call, twin, error) < 0))
		return -1;
	_cleanup_(sandbox_unrefp) Sandbox *mirror = sandbox_ref(twin->sandbox);
	session_delete(twin);
	session_release(TAKE_POINTER(twin));
	sandbox_want_tidy(mirror, TIDY_COLLECT);
	/* What it held can now be trimmed. */
	return mirror->removed ? 0 : cache_use_begin(&use, call->supervisor, mirror, error);
}

/* By the records alone, since on this answer an owner stops waiting for the twin's files. */
static int worker_find(LinkRequest *call, Error *error)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	const char *key;
	_cleanup_free_ char *origin = worker_read_origin(call->node, call->params, &key, error);
	int64_t id = 0;

	if (!origin)
		return -1;
	registry_list(call->supervisor->registry, &sandboxes);
	ARRAY_FOREACH(sandbox, &sandboxes)
		if (id == 0 && text_equal((*sandbox)->origin, origin) &&
		    (recovery_load(*sandbox, error) < 0 || worker_find_key(*sandbox, key, &id, error) < 0))
			return -1;
	json_set_boolean(call->result, "gone", id == 0);
	return 0;
}

const LinkMethod mirror_methods[] = {
	{ .name = "mirror.find", .serve = worker_find },
	{ .name = "mirror.open", .serve = worker_open },
	{ .name = "mirror.objects", .serve = worker_take_objects },
	{ .name = "mirror.fetch", .serve = worker_fetch },
	{ .name = "mirror.edit", .serve = worker_edit },
	{ .name = "mirror.drop", .serve = worker_drop },
	{ 0 },
};

void mirror_advertise(Supervisor *supervisor, Node *node)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };

	registry_list(supervisor->registry, &sandboxes);
	for (size_t i = sandboxes.count; i-- > 0;)
		if (sandboxes.items[i]->origin && sandboxes.items[i]->ready)
			strlist_add(&node->warm, sandboxes.items[i]->origin);
}

/* Lets go of the twins of records that are closed or deleted, as soon as their workers can be reached. */
#include "src/base/path.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/mirror/owner.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"

typedef struct Release {
	Sandbox *sandbox;
	char *key;
} Release;

static int drop(Record *record, bool unwanted, Error *error)
{
	Sandbox *sandbox = record->sandbox;
	_cleanup_json_ Json *params = record_params(record);
	const LinkCall call = {
		.node = record->bond.node, .method = "mirror.drop", .params = params, .timeout_ms = ANSWER_MAX_MS
	};

	json_set_string(params, "picture", record->bond.picture.text);
	json_set_boolean(params, "unwanted", unwanted);
	if (db_sync(sandbox->stack->db, error) < 0)
		return -1;
	_cleanup_json_ Json *answer = link_call(sandbox->supervisor, &call, NULL, error);
	return answer ? 0 : -1;
}

static int bring_and_drop(Record *record, Error *error)
{
	bool unwanted = record->bond.state != BOND_OPEN || record->workspace->closure == CLOSED_SPENT;

	/* Most often the last fetch has brought all, and the worker can tell. */
	if (!unwanted && record_send(record, NULL, error) < 0)
		return -1;
	if (unwanted || *record->bond.picture.text) {
		if (drop(record, unwanted, error) == 0)
			return 0;
		if (unwanted || error->code != ERROR_BUSY)
			return -1;
	}
	return record_fetch(record, STILL_STOPPED, error) < 0 ? -1 : drop(record, false, error);
}

/* Under the sandbox's `tidy_lock`, so that the record is neither restored nor collected meanwhile. */
static int release(Sandbox *sandbox, const char *key, Error *error)
{
	Record record = { .sandbox = sandbox };
	Workspace workspace = { 0 };
	int found = sandbox->removed ? 0 : bond_load_key(sandbox->stack, key, &record.bond, error);

	if (found <= 0)
		return found;
	if (workspace_load(sandbox->stack, record.bond.workspace, &workspace, error) < 0)
		return -1;
	if (workspace.id && workspace.created_ms == record.bond.created_ms)
		record.workspace = &workspace;
	if (!record.workspace && record.bond.state == BOND_OPEN) {
		supervisor_log(
			"a closed session was deleted while its last files were on the node %s; 'ephrun node recover' "
			"there finds them",
			record.bond.node);
		return bond_forget(sandbox->stack, &record.bond, error);
	}
	if ((record.bond.state != BOND_UNWANTED && record.workspace && workspace.closure == CLOSED_NOT) ||
	    link_known_epoch(sandbox->supervisor, record.bond.node) == 0)
		return 0;
	if (bring_and_drop(&record, error) < 0 && !record_twin_is_gone(&record, error))
		return -1;
	if (record.workspace) {
		_cleanup_free_ char *depot = path_join(workspace_path(workspace.id).text, RECORD_DEPOT);

		stack_trash(sandbox->stack, depot);
	}
	return bond_forget(sandbox->stack, &record.bond, error);
}

static void run_release(void *argument)
{
	_cleanup_free_ Release *job = argument;
	_cleanup_free_ char *key = job->key;
	_cleanup_(sandbox_unrefp) Sandbox *sandbox = job->sandbox;
	HOLD(&sandbox->tidy_lock);
	Error error;

	if (release(sandbox, key, &error) < 0 && error.code != ERROR_UNAVAILABLE && error.code != ERROR_CANCELLED)
		supervisor_log("a closed session stays on its node: %s", error.message);
}

void release_later(Sandbox *sandbox, const char *key)
{
	Release *job = xmalloc(sizeof(Release));

	*job = (Release){ sandbox_ref(sandbox), xstrdup(key) };
	jobs_add(sandbox->supervisor->jobs, JOB_INTERNAL, run_release, job);
}

/* Nothing of a sandbox that is deleted will be there to try again, so this is the one try. */
static void drop_at_once(Record *record)
{
	Error ignored;

	if (link_known_epoch(record->sandbox->supervisor, record->bond.node) != 0)
		drop(record, true, &ignored);
}

void mirror_release(Session *record)
{
	const Stack *stack = record->sandbox->stack;
	Workspace stored;
	Record bonded;
	Error error;

	if (record_of(record, &bonded, &error) < 0 || !*bonded.bond.key.text)
		return;
	if (record->sandbox->removed) {
		drop_at_once(&bonded);
		return;
	}
	if (workspace_load(stack, record->id, &stored, &error) == 0) {
		bonded.bond.state = BOND_UNWANTED;
		if (bond_save(stack, &bonded.bond, &error) < 0)
			supervisor_log("%s stays on its node: %s", record->name, error.message);
	}
	release_later(record->sandbox, bonded.bond.key.text);
}

static int gather_one(Sandbox *sandbox, const char *key, int64_t only, Error *error)
{
	_cleanup_(node_list_clear) NodeList nodes = { 0 };
	Workspace workspace;
	Error ignored;
	Bond bond;
	int found = bond_load_key(sandbox->stack, key, &bond, error);

	if (found <= 0 || (only && (bond.workspace != only || bond.state != BOND_OPEN)))
		return MIN(found, 0);
	/* A supervisor that has just started knows no node until it has this list. */
	link_list_nodes(sandbox->supervisor, &nodes, &ignored);
	if (release(sandbox, key, error) == 0) {
		if ((found = bond_load_key(sandbox->stack, key, &bond, error)) <= 0)
			return found;
		error_set(error, ERROR_UNAVAILABLE, "it is away");
	}
	if (bond.state != BOND_OPEN || workspace_load(sandbox->stack, bond.workspace, &workspace, &ignored) <= 0)
		return 0;
	error_hint(error, "%s, or run 'ephrun restore %s' and 'ephrun node recover %s %s --force'", record_cure(error),
		   workspace.name, bond.node, workspace.name);
	return error_context(error, "the last files of %s stay on the node %s", workspace.name, bond.node);
}

int release_now(Sandbox *sandbox, int64_t workspace, Error *error)
{
	_cleanup_(strlist_clear) StringList due = { 0 };
	int result = bond_list_due(sandbox->stack, &due, error);
	Error later;

	ARRAY_FOREACH(key, &due)
		if (gather_one(sandbox, *key, workspace, result < 0 ? &later : error) < 0)
			result = -1;
	return result;
}

void mirror_node_changed(Supervisor *supervisor, const char *node, int64_t epoch)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	Error ignored;

	if (epoch != 0)
		registry_list(supervisor->registry, &sandboxes);
	ARRAY_FOREACH(sandbox, &sandboxes) {
		_cleanup_(strlist_clear) StringList keys = { 0 };

		if (recovery_load(*sandbox, &ignored) == 0)
			bond_list_keys((*sandbox)->stack, node, &keys, &ignored);
		ARRAY_FOREACH(key, &keys)
			release_later(*sandbox, *key);
	}
}

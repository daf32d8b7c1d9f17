/* `node recover`: brings our sessions home from a node for good, and tells of that node's sessions here. */
#include "overlay/fork/checkpoint.h"
#include "overlay/fork/lineage.h"
#include "overlay/fork/seal.h"
#include "src/fleet/mirror/owner.h"
#include "src/supervisor/journal/journal.h"
#include "src/supervisor/queue/queue.h"
#include "src/supervisor/recovery.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/session_terms.h"

static int choose_own_terms(Request *request, const Session *session, Terms *terms, Error *error)
{
	_cleanup_(terms_clear) Terms asked = terms_copy(&session->terms);

	replace_string(&asked.node, link_own_name(request->supervisor));
	replace_string(&asked.preferred_region, NULL);
	strlist_clear(&asked.required_labels);
	strlist_clear(&asked.anti_affinity_keys);
	if (session_terms_choose(request, &asked, terms, error) < 0)
		return -1;
	if (!terms->node)
		return 0;
	return error_set(error, ERROR_NO_CAPACITY, "it cannot run on this node");
}

/* A closed copy of the record, which gets the twin's files if the worker ever comes back. */
static int prepare_stray(Session *session, Workspace *stray, Error *error)
{
	Stack *stack = session->sandbox->stack;
	_cleanup_free_ char *name = xasprintf("%.58s-stray", session->name);
	int due = seal_is_due(stack, &session->workspace, error);

	if (due < 0 || (due && seal_by_rename(stack, &session->workspace, error) < 0))
		return -1;
	*stray = session->workspace;
	stray->id = ++stack->last_workspace;
	stray->ephemeral = false;
	workspace_set_name(stray, name);
	workspace_set_closure(stray, CLOSED_DISCARDED);
	return seal_make_upper(stack, stray, &session->workspace, error);
}

/* The two are forks, so what had come home is published once, and stays as either side leaves it. */
static int save_stray(const Session *session, Workspace *stray, Error *error)
{
	Stack *stack = session->sandbox->stack;
	Workspace source = session->workspace;
	Workspace still = source;

	still.ephemeral = false;
	workspace_set_closure(&still, CLOSED_STILL);
	if (lineage_add_point(stack, &still, &source.fork_point, error) < 0)
		return -1;
	stray->fork_point = source.fork_point;
	if (checkpoint_note_fork(stack, &still, source.fork_point, error) < 0 ||
	    workspace_save(stack, &source, error) < 0 || workspace_save(stack, stray, error) < 0 ||
	    still_copy_notes(stack, session->id, stray->id, error) < 0 ||
	    lineage_adopt(stack, session->id, stray->id, error) < 0)
		return -1;
	return session_terms_save(stack, stray->id, &session->terms, error);
}

static int cut_bond(Session *session, Bond *bond, Terms *terms, bool leaves_stray, Json *item, Error *error)
{
	const Stack *stack = session->sandbox->stack;
	HOLD(&session->sandbox->stack_lock);
	_cleanup_transaction_ Transaction transaction = { 0 };
	Workspace stray = { 0 };

	if (leaves_stray && prepare_stray(session, &stray, error) < 0)
		return -1;
	if (leaves_stray)
		bond->workspace = stray.id;
	else
		bond->state = BOND_UNWANTED;
	if (transaction_begin(&transaction, stack->db, COMMIT_DURABLE, error) < 0 ||
	    (leaves_stray && save_stray(session, &stray, error) < 0) ||
	    (*bond->key.text && bond_save(stack, bond, error) < 0) ||
	    session_terms_save(stack, session->id, terms, error) < 0 || transaction_commit(&transaction, error) < 0)
		return -1;
	terms_clear(&session->terms);
	session->terms = TAKE_STRUCT(*terms);
	if (leaves_stray) {
		session->workspace.fork_point = stray.fork_point;
		json_set_string(item, "stray", stray.name);
	}
	return 0;
}

static int bring_home(Request *request, Session *session, bool force, Json *item, Error *error)
{
	_cleanup_(terms_clear) Terms terms = { 0 };
	Record record;
	int bonded = queue_check_absent(session, error) < 0 ? -1 : record_of(session, &record, error);

	if (bonded < 0 || request_load_settings(request, error) < 0 ||
	    choose_own_terms(request, session, &terms, error) < 0)
		return -1;
	bool whole = !bonded || record_fetch(&record, STILL_STOPPED, error) == 0;
	bool is_gone = !whole && record_twin_is_gone(&record, error);
	if (!whole && !is_gone && !force)
		return error_hint(error, "%s, or pass --force to go on with the files that last came home",
				  record_cure(error));
	session_stop(session);
	if (cut_bond(session, &record.bond, &terms, !whole && !is_gone, item, error) < 0)
		return -1;
	if (*record.bond.key.text)
		release_later(session->sandbox, record.bond.key.text);
	json_set_string(item, "state", whole ? "home" : "last_known");
	journal_note(session->sandbox,
		     &(Event){ .name = "session.recovered", .session = session->name, .detail = record.bond.node });
	return 0;
}

static Json *add_item(Request *request, const Session *session)
{
	Json *item = json_append(json_get(request->result, "sessions"), json_new(JSON_OBJECT));

	json_set_string(item, "sandbox_id", session->sandbox->id);
	json_set_string(item, "path", session->sandbox->path);
	json_set_string(item, "session", session->name);
	return item;
}

static int recover_session(Request *request, Session *session, const char *node, Error *error)
{
	const char *only = json_get_string(request->params, "session");
	const char *rest = session->sandbox->origin ? text_after(session->sandbox->origin, node) : NULL;

	if (session_is_hidden(session) || (only && !text_equal(only, session->name)))
		return 0;
	if (rest && *rest == '/') {
		json_set_string(add_item(request, session), "state", "held");
		return 0;
	}
	HOLD(&session->lock);
	if (session->closed || !text_equal(session->terms.node, node))
		return 0;
	_cleanup_(request_freep) Request *own = request_new_internal(session->sandbox, NULL, NULL);
	if (bring_home(own, session, json_get_boolean(request->params, "force"), add_item(request, session), error) < 0)
		return error_context(error, "cannot recover %s", session->name);
	return 0;
}

int op_node_recover(Request *request, Error *error)
{
	_cleanup_(sandbox_list_clear) SandboxList sandboxes = { 0 };
	const Json *items = json_set(request->result, "sessions", json_new(JSON_ARRAY));
	const char *node = json_get_string(request->params, "node");
	const char *only = json_get_string(request->params, "session");

	json_set_string(request->result, "node", node);
	registry_list(request->supervisor->registry, &sandboxes);
	ARRAY_FOREACH(sandbox, &sandboxes) {
		_cleanup_(session_list_clear) SessionList sessions = { 0 };

		if (recovery_load(*sandbox, error) < 0)
			caller_warn(&request->caller, "%s", error->message);
		session_list(*sandbox, &sessions);
		ARRAY_FOREACH(session, &sessions)
			if (recover_session(request, *session, node, error) < 0)
				return json_count(items) > 1
					       ? error_context(error, "after %zu other%s", json_count(items) - 1,
							       plural(json_count(items) - 1))
					       : -1;
	}
	if (!only || json_count(items) > 0 || request->key.retry)
		return 0;
	error_set(error, ERROR_NOT_FOUND, "no open session named %s runs on the node %s", only, node);
	return error_hint(error, "'ephrun ls' shows each session's node; restore a closed one first");
}

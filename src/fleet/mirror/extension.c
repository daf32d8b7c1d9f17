/* Joins the moving of files to the supervisor, and fences publishes by the worker's lease. */
#include "src/supervisor/extension.h"

#include "src/fleet/link/nodes.h"
#include "src/fleet/mirror/memo.h"
#include "src/fleet/mirror/owner.h"
#include "src/fleet/mirror/worker.h"

static int check_lease(const Session *session, Error *error)
{
	Sandbox *sandbox = session->sandbox;
	int64_t epoch;
	Bond bond;
	int found = bond_load(sandbox->stack, session->id, session->workspace.created_ms, &bond, error);

	/* The publish of a restored or forked session may itself make the twin, to ask its git. */
	if (found <= 0 || bond.state != BOND_OPEN || bond.epoch == BOND_UNHEARD)
		return MIN(found, 0);
	if (link_read_epoch(sandbox->supervisor, bond.node, &epoch, error) < 0)
		return error_context(error, "cannot tell whether the node %s still has its lease", bond.node);
	if (epoch != 0 && epoch == bond.epoch)
		return 0;
	error_set(error, ERROR_UNAVAILABLE, "the lease under which the node %s sent its files has run out", bond.node);
	return error_hint(error,
			  "nothing is lost: publish again once 'ephrun node ls' shows the node, or run "
			  "'ephrun node recover %s'",
			  bond.node);
}

static int permit_publish(_unused_ const Request *request, const Session *session, Error *error)
{
	const Sandbox *sandbox = session->sandbox;

	if (!sandbox->origin)
		return session->terms.node ? check_lease(session, error) : 0;
	error_set(error, ERROR_FORBIDDEN, "its head is on the node %.*s", (int)strcspn(sandbox->origin, "/"),
		  sandbox->origin);
	return error_hint(error, "publish it there, or save it with 'ephrun export --sandbox %s'", sandbox->id);
}

/* A record whose last files have yet to come home, and a twin that was discarded on its worker. In doubt, any. */
static bool is_awaited(const Stack *stack, const Workspace *workspace)
{
	Error unknown;
	Bond bond;

	return bond_load(stack, workspace->id, workspace->created_ms, &bond, &unknown) != 0 ||
	       worker_is_twin(stack, workspace->id, &unknown) != 0;
}

/* What is to be sent to a twin, as after a rollback, is found by comparing with these layers. */
static int hold_agreed(const Stack *stack, WorkspaceList *held, Error *error)
{
	_cleanup_(strlist_clear) StringList keys = { 0 };

	if (bond_list_keys(stack, NULL, &keys, error) < 0)
		return -1;
	ARRAY_FOREACH(key, &keys) {
		Workspace workspace;
		Bond bond;
		int found = bond_load_key(stack, *key, &bond, error);

		if (found > 0)
			found = bond.state == BOND_OPEN ? workspace_load(stack, bond.workspace, &workspace, error) : 0;
		if (found < 0)
			return -1;
		if (!found)
			continue;
		workspace.sealed = bond.agreed;
		*ARRAY_PUSH(held) = workspace;
	}
	return 0;
}

static void close_mirrors(_unused_ Supervisor *supervisor)
{
	memo_close();
}

static const Route routes[OPERATION_COUNT] = {
	[OPERATION_NODE_RECOVER] = { op_node_recover },
};

static const Facility fence = { .permit_publish = permit_publish };

const Extension mirror_extension = {
	.routes = (const Route *const[]){ routes, NULL },
	.facilities = (const Facility *const[]){ &fence, NULL },
	.gather = release_now,
	.spares = is_awaited,
	.hold = hold_agreed,
	.close = close_mirrors,
};

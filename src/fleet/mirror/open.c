/* An owner's side of making a twin. */
#include <stdio.h>

#include "src/base/path.h"
#include "src/fleet/mirror/give.h"
#include "src/fleet/mirror/image.h"
#include "src/fleet/mirror/mirror.h"
#include "src/fleet/mirror/owner.h"

static int offer_layer(Stock *stock, const Stack *stack, LayerId id, Json *layers, Error *error)
{
	const ShortText path = layer_tree_path(id);
	Digest digest;

	if (stock_add_layer(stock, stack->fd, path.text, path.text, &digest, error) < 0)
		return -1;
	json_append(layers, json_new_string(digest_format(&digest).text));
	return 0;
}

static int offer_pool(Stock *stock, const Stack *stack, const char *witness, Json *params, Error *error)
{
	Digest pool;

	if (stock_add_layer(stock, stack->fd, path_name(stack->pool), witness, &pool, error) < 0)
		return -1;
	json_set_string(params, "pool", digest_format(&pool).text);
	return 0;
}

/*
 * The pool only gains, so as it was at any time since the git layer was made, it will do for a new session. One that
 * has files of its own may have been updated to later commits.
 */
static int offer_trees(Stock *stock, const Record *record, Json *params, Error *error)
{
	const Workspace *workspace = record->workspace;
	const Stack *stack = record->sandbox->stack;
	Json *layers = json_set(params, "layers", json_new(JSON_ARRAY));

	if (workspace->git_layer) {
		const ShortText witness = layer_tree_path(stack_git_source(stack, workspace->git_layer));

		if (offer_layer(stock, stack, workspace->git_layer, layers, error) < 0 ||
		    offer_pool(stock, stack, workspace->sealed.count > 0 ? NULL : witness.text, params, error) < 0)
			return -1;
	}
	for (size_t i = 0; i < workspace->mounted.count; i++)
		if (offer_layer(stock, stack, workspace->mounted.items[i], layers, error) < 0)
			return -1;
	return 0;
}

static int give(const Record *record, const char *method, const Json *params, Stock *stock, Error *error)
{
	_cleanup_(exchange_clear) Exchange exchange = { 0 };

	if (exchange_begin(&exchange, record, method, params, error) < 0)
		return -1;
	_cleanup_json_ Json *answer = exchange_finish(&exchange, give_all(&exchange.wire, stock, error), error);
	return answer ? 0 : -1;
}

static int open_once(const Record *record, const Json *order, bool distrusts, Error *error)
{
	const Sandbox *sandbox = record->sandbox;
	_cleanup_(stock_clear)
		Stock stock = { memo_open(sandbox->supervisor->instance.state_directory), .distrusts = distrusts };
	_cleanup_json_ Json *params = record_params(record);

	json_set_string(params, "tenant", sandbox->tenant);
	json_set_string(params, "path", sandbox->path);
	json_set_string(params, "name", record->workspace->name);
	if (order)
		json_set(params, "order", json_copy(order));
	const char *image = json_get_string(order, "image");
	if (offer_trees(&stock, record, params, error) < 0 ||
	    (image &&
	     travelling_image_offer(&stock, sandbox->supervisor->instance.state_directory, image, params, error) < 0))
		return -1;
	return give(record, "mirror.open", params, &stock, error);
}

/* A fork or a restored session is new to its node, which may be draining or full by now. */
static int explain_refusal(const Record *record, Error *error)
{
	if (error->code == ERROR_NO_CAPACITY && record->workspace->sealed.count > 0)
		error_hint(error, "its files are safe here: 'ephrun node recover %s %s' makes it a local session",
			   record->bond.node, record->workspace->name);
	return error_context(error, "cannot bring the project to the node %s", record->bond.node);
}

/* The bond comes first, so that no twin is ever without one. */
static int open_twin(Record *record, const char *node, const Json *order, Error *error)
{
	const Stack *stack = record->sandbox->stack;
	Bond *bond = &record->bond;

	if (!*bond->key.text) {
		*bond = (Bond){ random_hex(20), .workspace = record->workspace->id,
				.created_ms = record->workspace->created_ms, .epoch = BOND_UNHEARD };
		snprintf(bond->node, sizeof(bond->node), "%s", node);
		if (bond_save(stack, bond, error) < 0)
			return -1;
	}
	for (unsigned tries = 1; open_once(record, order, tries == TRIES_MAX, error) < 0; tries++)
		if (error->code != ERROR_BUSY || tries == TRIES_MAX)
			return explain_refusal(record, error);
	bond->state = BOND_OPEN;
	/* From here on the twin may hold work, to which the bond is the only way. */
	return bond_save(stack, bond, error) < 0 ? -1 : db_sync(stack->db, error);
}

int mirror_open(Request *request, Session *record, const Json *order, Error *error)
{
	_cleanup_free_ char *upper = path_join(workspace_path(record->id).text, WORKSPACE_UPPER);
	Record bonded;
	int found = record_of(record, &bonded, error);
	PHASE(&request->caller, "send layers");

	if (found < 0)
		return -1;
	if (make_directories(record->sandbox->stack->fd, workspace_path(record->id).text, 0700) < 0 ||
	    make_directories(record->sandbox->stack->fd, upper, 0755) < 0)
		return error_errno(error, "cannot make %s/%s", record->sandbox->stack->directory, upper);
	if (!found && open_twin(&bonded, record->terms.node, order, error) < 0)
		return -1;
	return mirror_send(record, &request->caller, error);
}

int mirror_send_objects(Session *record, Error *error)
{
	_cleanup_(stock_clear)
		Stock stock = { .memo = memo_open(record->sandbox->supervisor->instance.state_directory) };
	Record bonded;
	int found = record_of(record, &bonded, error);

	if (found <= 0)
		return found;
	_cleanup_json_ Json *params = record_params(&bonded);
	if (offer_pool(&stock, record->sandbox->stack, NULL, params, error) < 0 ||
	    give(&bonded, "mirror.objects", params, &stock, error) < 0)
		return error_context(error, "cannot send git's objects to the node %s", bonded.bond.node);
	return 0;
}

bool mirror_has_twin(const Session *record)
{
	Error unknown;
	Bond bond;

	return bond_load(record->sandbox->stack, record->id, record->workspace.created_ms, &bond, &unknown) > 0 &&
	       bond.state == BOND_OPEN;
}

void mirror_address(const Session *record, Json *params)
{
	const Stack *stack = record->sandbox->stack;
	Record bonded = { .sandbox = record->sandbox };
	Workspace stored;
	Error unknown;

	/* Without a bond it names no twin, and the worker says so. */
	if (workspace_load(stack, record->id, &stored, &unknown) > 0)
		bond_load(stack, record->id, stored.created_ms, &bonded.bond, &unknown);
	_cleanup_json_ Json *address = record_params(&bonded);
	json_set_all(params, address);
}

int mirror_open_project(Request *request, Session *record, Error *error)
{
	/* Nothing runs there: only the mount is wanted. */
	_cleanup_(launch_clear) Launch launch = launch_for(request, &(Terms){ .network = NETWORK_DENY });
	Runtime *runtime = launch_runtime(record->sandbox, &record->workspace, &launch, error);

	if (!runtime)
		return error_context(error, "cannot mount the files of %s", record->name);
	int project = runtime_open_project(runtime, error);
	runtime_stop(runtime, true);
	runtime_free(runtime);
	return project;
}

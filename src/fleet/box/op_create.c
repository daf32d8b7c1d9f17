/* Making a box. All that can be refused without starting anything is refused before the call is answered. */
#include "src/fleet/box/allowance.h"
#include "src/fleet/box/describe.h"
#include "src/fleet/box/handlers.h"
#include "src/fleet/box/records.h"
#include "src/fleet/box/wish.h"
#include "src/fleet/box/work.h"
#include "src/fleet/driver/driver.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/place/candidates.h"
#include "src/supervisor/access/grants.h"
#include "src/supervisor/access/guard.h"
#include "src/supervisor/access/tenancy.h"
#include "src/supervisor/manage/confine.h"
#include "src/supervisor/own_call.h"
#include "src/supervisor/recovery.h"

#define BOXES_MAX 4096
#define FORGOTTEN_AT_ONCE 128
#define COMMAND_SIZE_MAX (64 * KIB)
#define KEPT_MS (7 * DAY_MS)
#define AGENT_TIMEOUT_MS (15 * MINUTE_MS)

/* As the request's caller. It takes over @given, and a failure's details become the request's. */
static Json *call(Request *request, OperationId id, Json *given, Error *error)
{
	static const char *const shared[] = { ACCESS_ARGUMENT, "confined_to", "environment" };
	_cleanup_json_ Json *params = given;
	_cleanup_json_ Json *failure = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		if (catalog_find_argument(catalog_get(id), shared[i]))
			box_copy(params, request->params, shared[i]);
	jobs_step_aside(request->supervisor->jobs);
	Json *result = own_call(request->supervisor, id, params, &failure, error);
	jobs_step_in(request->supervisor->jobs);
	if (json_get(failure, "placement")) {
		request->details = request->details ?: json_new(JSON_OBJECT);
		box_copy(request->details, failure, "placement");
	}
	return result;
}

/* A tenant's tokens can work in all of its sessions, so a model must not hand them what the user gave its server. */
static int check_gifts(const Request *request, const char *tenant, Error *error)
{
	_cleanup_(terms_clear) Terms granted = { 0 };

	terms_from_json(json_get(request->params, "granted_terms"), &granted);
	/* The guard keeps tokens from the network of a sandbox that has a maker, which a server afar is not. */
	const Terms harmless = json_get(request->params, "confined_to")
				       ? (Terms){ .network = NETWORK_HOST, .host_ports = granted.host_ports }
				       : (Terms){ .network = NETWORK_OPEN };
	const char *gift = grants_find_excess(&granted, &harmless);
	if (!gift && json_count(json_get(request->params, "granted_env")) > 0)
		gift = "variables of the user's";
	if (!gift || !tenant || text_equal(tenant, DEFAULT_TENANT))
		return 0;
	error_set(error, ERROR_FORBIDDEN, "this server's sessions have %s, which are not for the tenant %.100s", gift,
		  tenant);
	return error_hint(error, "use the tenant " DEFAULT_TENANT);
}

static char *obtain_project(Request *request, const char *tenant, Error *error)
{
	const char *checkout = json_get_string(request->params, "checkout");
	Json *params = json_new(JSON_OBJECT);

	if (checkout) {
		json_set_string(params, "workspace_root", checkout);
		box_copy(params, request->params, "directory");
	} else {
		json_set_boolean(params, "empty", true);
		json_set_string(params, "name", SANDBOX_OF_BOXES);
	}
	/* Nor may it give them the user's project. */
	if (tenant && !(checkout && json_get(request->params, "granted_terms")))
		json_set_string(params, "tenant", tenant);
	_cleanup_json_ Json *result = call(request, OPERATION_SANDBOX_CREATE, params, error);
	return xstrdup_or_null(json_get_string(result, "sandbox_id"));
}

/* Makes it the request's sandbox, with its settings. */
static int enter_project(Request *request, Error *error)
{
	const char *tenant = json_get_string(request->params, "tenant");
	const char *named = json_get_string(request->params, "project");

	if (!named && check_gifts(request, tenant, error) < 0)
		return -1;
	_cleanup_free_ char *id = named ? xstrdup(named) : obtain_project(request, tenant, error);
	if (!id || !(request->sandbox = registry_find_id(request->supervisor->registry, id, error)) ||
	    confine_sandbox(request, request->sandbox, error) < 0)
		return -1;
	if (tenant && !text_equal(tenant, request->sandbox->tenant)) {
		error_set(error, ERROR_FORBIDDEN, "the project is not of the tenant %.100s", tenant);
		return error_hint(error, "use the tenant %s", request->sandbox->tenant);
	}
	json_get_strings(request->params, "environment", &request->environment);
	if (request->environment.count == 0)
		strlist_add_all(&request->environment, &request->supervisor->environment);
	return recovery_load(request->sandbox, error) < 0 ? -1 : request_load_settings(request, error);
}

static char *name_own_node(Supervisor *supervisor)
{
	_cleanup_(node_list_clear) NodeList nodes = { 0 };
	Error ignored;

	if (link_list_nodes(supervisor, &nodes, &ignored) == 0)
		ARRAY_FOREACH(node, &nodes)
			if (node->is_self)
				return xstrdup(node->name);
	return xstrdup(NODE_ALONE);
}

/* The session is placed anew as it is made, and its own terms then count. */
static int foresee_place(Request *request, const Json *terms, Json *box, Error *error)
{
	Json *params = json_copy(terms);

	json_set_string(params, "sandbox_id", request->sandbox->id);
	_cleanup_json_ Json *place = call(request, OPERATION_PLACE, params, error);
	if (!place)
		return -1;
	_cleanup_free_ char *own = name_own_node(request->supervisor);
	const char *level = json_get_string(place, "isolation");
	json_set_string(box, "isolation_level",
			text_equal(level, "strict") || text_equal(level, "microvm") ? level : "standard");
	json_set_integer(box, "risk_score", json_get_integer(place, "score"));
	json_set_string(box, "node_id", json_get_string(place, "node"));
	json_set_string(box, "own_node", own);
	if (text_equal(level, "microvm") && text_equal(json_get_string(request->params, "tier"), "container"))
		caller_warn(&request->caller,
			    "its isolation was raised to microvm, by its risk or by the user's choice");
	return 0;
}

static void add_in_units(Json *to, const char *key, const Json *terms, const char *term, int64_t unit)
{
	if (json_get_integer(terms, term) > 0)
		json_set_integer(to, key, json_get_integer(terms, term) / unit);
}

static int add_pairs(const Request *request, Json *to, const char *name, Error *error)
{
	Json *pairs = wish_read_pairs(request, name, error);

	return pairs && json_set(to, name, pairs) ? 0 : -1;
}

/* In the form of sandbox.runtime.v1. */
static int add_spec(const Request *request, const Json *terms, Json *box, Error *error)
{
	const Json *params = request->params;
	const char *network = json_get_string(terms, "network") ?: network_mode_name(request->settings->terms.network);
	Json *spec = json_set(box, "spec", json_new(JSON_OBJECT));

	/* It is kept, and is in every list. */
	if (json_get(params, "command") && json_written_size(json_get(params, "command")) > COMMAND_SIZE_MAX) {
		error_set(error, ERROR_LIMIT, "a box's first command has at most %s",
			  format_size(COMMAND_SIZE_MAX).text);
		return error_hint(error, "make the box without it, and then run it there");
	}
	json_set_string(spec, "tenant", request->sandbox->tenant);
	json_set_string(spec, "image", json_get_string(params, "image_name") ?: BOX_DEFAULT_IMAGE);
	json_set(spec, "command", json_new(JSON_ARRAY));
	box_copy(spec, params, "command");
	box_copy(spec, params, "agent");
	Json *resources = json_set(spec, "resources", json_new(JSON_OBJECT));
	add_in_units(resources, "cpu_millis", terms, "cpu_millis", 1);
	add_in_units(resources, "memory_mib", terms, "memory_bytes", MIB);
	add_in_units(resources, "disk_mib", terms, "disk_limit_bytes", MIB);
	add_in_units(resources, "pids", terms, "pids", 1);
	add_in_units(spec, "ttl_seconds", terms, "ttl_ms", SECOND_MS);
	bool has_rules = json_count(json_get(terms, "allow")) + json_count(json_get(terms, "host_ports")) > 0 ||
			 (!json_get(terms, "network") && request->settings->terms.allow.count > 0);
	json_set_string(spec, "network",
			text_equal(network, "open") || text_equal(network, "host") ? "open_egress"
			: text_equal(network, "restricted") || has_rules	   ? "restricted_egress"
										   : "deny");
	json_set_string(spec, "isolation", json_get_string(params, "tier") ?: "auto");
	box_copy(spec, terms, "sensitivity");
	Json *signals = json_set(spec, "signals", json_new(JSON_OBJECT));
	json_set_boolean(signals, "untrusted_repository", json_get_boolean(terms, "untrusted_repo"));
	json_set_boolean(signals, "executes_generated_code", json_get_boolean(terms, "generated_code"));
	json_set_boolean(signals, "needs_secrets", json_get_boolean(terms, "needs_secrets"));
	Json *placement = json_set(spec, "placement", json_new(JSON_OBJECT));
	box_copy(placement, terms, "preferred_region");
	box_copy(placement, terms, "anti_affinity_keys");
	return add_pairs(request, placement, "required_labels", error) < 0 || add_pairs(request, spec, "env", error) < 0
		       ? -1
		       : add_pairs(request, spec, "labels", error);
}

static int add_exposures(Request *request, Json *box, Error *error)
{
	json_set(box, "tunnels", json_new(JSON_ARRAY));
	JSON_FOREACH(item, json_get(request->params, "exposures")) {
		_cleanup_free_ char *number = xstrndup(item->string, strcspn(item->string, ":"));
		const char *rest = item->string + strlen(number);
		int64_t port = 0;

		if (wish_add_tunnel(request, box, parse_integer(number, &port) ? port : 0, *rest ? rest + 1 : NULL,
				    error))
			continue;
		/* The other tunnel will never exist, so its id would be of no use. */
		if (error->code == ERROR_EXISTS)
			error_set(error, ERROR_USAGE, "that port is given twice");
		return error_context(error, "cannot expose '%.100s'", item->string);
	}
	return 0;
}

/* The profile's program with the call's arguments. */
static Json *find_agent_command(Request *request, Error *error)
{
	_cleanup_(strlist_clear) StringList names = { 0 };
	_cleanup_json_ Json *result = call(request, OPERATION_PROFILES, json_new(JSON_OBJECT), error);
	const char *agent = json_get_string(request->params, "agent");

	JSON_FOREACH(profile, json_get(result, "profiles")) {
		strlist_add(&names, json_get_string(profile, "name"));
		if (!text_equal(json_get_string(profile, "name"), agent))
			continue;
		Json *command = json_copy(json_get(profile, "command"));
		JSON_FOREACH(word, json_get(request->params, "arguments"))
			json_append(command, json_copy(word));
		return command;
	}
	if (result) {
		_cleanup_free_ char *known = strlist_join(&names, ", ");

		error_set(error, ERROR_NOT_FOUND, "there is no agent '%.100s'", agent);
		error_hint(error, "choose from %.600s",
			   access_tenant(request_access(request)) ? "the user's profiles" : known);
	}
	return NULL;
}

static Json *order_command(const Request *request, const Json *box, const Json *argv, int64_t timeout_ms)
{
	Json *operation = box_new_operation(request, box, "exec");
	Json *exec = json_set(json_get(operation, "order"), "exec", json_new(JSON_OBJECT));

	json_set(exec, "argv", json_copy(argv));
	box_copy(exec, json_get(box, "spec"), "env");
	if (timeout_ms > 0)
		json_set_integer(exec, "timeout_ms", timeout_ms);
	return operation;
}

/* Sets *@next to the operation that follows the creation, if there is one. */
static int plan_agent(Request *request, const Json *box, Json *order, Json **next, Error *error)
{
	const Json *params = request->params;
	int64_t timeout_ms = json_get_integer(params, "timeout_ms") ?: AGENT_TIMEOUT_MS;
	_cleanup_json_ Json *command = find_agent_command(request, error);

	if (!command)
		return -1;
	if (json_get_string(params, "task") && !BOX_CAN_START_MISSIONS) {
		error_set(error, ERROR_UNSUPPORTED, "this ephrun was built without missions");
		return error_hint(error, "configure it without --disable-missions");
	}
	if (json_get_string(params, "task")) {
		Json *mission = json_set(order, "mission", json_new(JSON_OBJECT));

		box_copy(mission, params, "agent");
		json_set_string(mission, "prompt", json_get_string(params, "task"));
		json_set_string(mission, "session", json_get_string(box, "id"));
		json_set_integer(mission, "timeout_ms", timeout_ms);
		json_set_boolean(mission, "review", true);
		json_set(mission, "granted_terms", json_detach(order, "granted_terms"));
		*next = box_new_operation(request, box, "agent");
	} else if (json_count(json_get(params, "arguments")) > 0) {
		if (access_tenant(request_access(request))) {
			error_set(error, ERROR_FORBIDDEN,
				  "a profile's command line is the user's, and not for a tenant's token");
			return error_hint(error, "give the agent a task");
		}
		*next = order_command(request, box, command, timeout_ms);
		json_set(request->result, "agent_command", TAKE_POINTER(command));
	}
	return 0;
}

/* Under `box_lock`. */
static int count_boxes(const Request *request, Allowance *allowance, Error *error)
{
	_cleanup_(strlist_clear) StringList tenants = { 0 };

	*allowance = (Allowance){ request->sandbox->tenant, "boxes", .most = BOXES_MAX };
	if (box_list_tenants(request->supervisor, &tenants, error) < 0)
		return -1;
	ARRAY_FOREACH(tenant, &tenants)
		allowance_count(allowance, *tenant);
	return 0;
}

/* Forgets the boxes that have long had no session, and if there are too many, the oldest that have none. */
static int make_room(const Request *request, Error *error)
{
	static _Atomic int64_t due_ms;
	Supervisor *supervisor = request->supervisor;
	Allowance allowance;
	Error full;

	lock_take(&box_lock);
	int result = count_boxes(request, &allowance, error);
	size_t wanted = allowance_check(&allowance, ERROR_LIMIT, &full) < 0 ? FORGOTTEN_AT_ONCE : 0;
	bool looks = result == 0 && (wanted > 0 || monotonic_ms() >= due_ms);
	_cleanup_json_ Json *boxes = looks ? box_load_all(supervisor, error) : NULL;
	pthread_mutex_unlock(&box_lock);
	if (!boxes)
		return looks ? -1 : result;
	JSON_FOREACH(box, boxes) {
		bool is_in_the_way = wanted > 0 && allowance_gains_from(&allowance, box_tenant(box));

		if ((!is_in_the_way && json_get_integer(box, "updated_ms") >= wall_ms() - KEPT_MS) ||
		    json_get(box, "phase") || box_has_session(supervisor, box))
			continue;
		HOLD(&box_lock);
		if (box_forget(supervisor, json_get_string(box, "id"), error) < 0)
			return -1;
		wanted -= is_in_the_way;
	}
	due_ms = monotonic_ms() + HOUR_MS;
	return 0;
}

static int begin(Request *request, Json *box, Json *creation, Json *next, Error *error)
{
	HOLD(&box_lock);
	Allowance allowance;

	if (count_boxes(request, &allowance, error) < 0)
		return -1;
	if (allowance_check(&allowance, ERROR_LIMIT, error) < 0)
		return error_hint(error, "delete those that are no longer needed");
	return box_begin(request, box, creation, next, error);
}

int op_box_create(Request *request, Error *error)
{
	_cleanup_free_ char *id = box_new_id();
	_cleanup_json_ Json *box = json_new(JSON_OBJECT);
	_cleanup_json_ Json *next = NULL;
	bool is_agent = request->operation->id == OPERATION_BOX_AGENT;

	if (add_exposures(request, box, error) < 0 || enter_project(request, error) < 0)
		return -1;
	_cleanup_json_ Json *terms = wish_terms(request, request->settings, error);
	if (!terms || add_spec(request, terms, box, error) < 0 || foresee_place(request, terms, box, error) < 0 ||
	    make_room(request, error) < 0)
		return -1;
	json_set_string(box, "id", id);
	json_set_string(box, "project", request->sandbox->id);
	json_set_string(box, "checkout", sandbox_checkout(request->sandbox));
	json_set_boolean(box, "tenant_by_tool",
			 tenancy_is_foreign(request->sandbox) && json_get(request->params, "granted_terms") &&
				 !json_get_string(request->params, "project") && !request->sandbox->has_checkout);
	json_set_string(box, "phase", "creating");
	box_copy(box, terms, "ttl_ms");

	_cleanup_json_ Json *creation = box_new_operation(request, box, "create");
	Json *order = json_get(creation, "order");
	json_set_boolean(order, "makes_box", true);
	json_set(order, "granted_terms", TAKE_POINTER(terms));
	if (json_count(json_get(request->params, "command")) > 0)
		next = order_command(request, box, json_get(request->params, "command"), 0);
	if (is_agent && plan_agent(request, box, order, &next, error) < 0)
		return -1;
	if (next)
		json_set_string(box, "command_operation_id", json_get_string(next, "id"));
	if (begin(request, box, creation, next, error) < 0)
		return -1;
	if (is_agent)
		json_set(request->result, "create_operation", box_describe_operation(creation));
	return box_answer(request, json_get_string(is_agent && next ? next : creation, "id"),
			  json_get_boolean(request->params, "wait"), error);
}

int op_box_info(Request *request, Error *error)
{
	_cleanup_json_ Json *found = call(request, OPERATION_HEALTH, json_new(JSON_OBJECT), error);
	_cleanup_settings_ Settings *settings =
		found ? settings_load(request->supervisor->instance.settings_path, NULL, error) : NULL;
	Error lack;

	if (!settings)
		return -1;
	Json *health = json_set(request->result, "health", json_new(JSON_OBJECT));
	json_set_string(health, "status", json_get_boolean(found, "ok") ? "ok" : "unhealthy");
	json_set_string(health, "version", PACKAGE_VERSION);
	json_set_string(health, "store", "sqlite");
	box_set_time(health, "now", wall_ms());
	box_copy(health, found, "problems");

	Json *capabilities = json_set(request->result, "capabilities", json_new(JSON_OBJECT));
	if (access_tenant(request_access(request)))
		json_set_string(capabilities, "tenant", access_tenant(request_access(request)));
	wish_describe_bounds(request, settings, capabilities);
	Json *preferences = json_set(capabilities, "isolation_preferences", json_new(JSON_ARRAY));
	json_append(preferences, json_new_string("auto"));
	json_append(preferences, json_new_string("container"));
	json_append(preferences, json_new_string("microvm"));
	json_set_boolean(capabilities, "microvm_here", driver_probe_microvm(request->supervisor, &lack) == 0);
	json_set_string(capabilities, "tunnels", json_get_boolean(request->params, "share") ? "public" : "local");
	return 0;
}

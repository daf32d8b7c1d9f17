#include "src/fleet/remote/order.h"

#include "netns/rules.h"
#include "src/fleet/remote/protocol.h"
#include "src/supervisor/limits/limits.h"

/* By name, so that a term that is added stays at home until it is listed here. They are arguments of `run`. */
static const char *const ordered[] = {
	"network",	 "allow",   "memory_bytes",    "cpu_millis",	     "pids",	       "disk_limit_bytes",
	"isolation",	 "image",   "home_user",       "sensitivity",	     "untrusted_repo", "generated_code",
	"needs_secrets", "exposed", "required_labels", "anti_affinity_keys",
};

static int refuse_here(const Terms *terms, const char *what, const char *cure, Error *error)
{
	error_set(error, ERROR_UNSUPPORTED, "a session on the node %s cannot have %s", terms->node, what);
	return error_hint(error, "%s", cure);
}

int order_check(const Terms *terms, Error *error)
{
	if (terms->binds.count > 0 || terms->read_only_binds.count > 0)
		return refuse_here(terms, "paths of this machine",
				   "copy them in with 'ephrun cp', or bind them in that node's own settings", error);
	if (terms->rootfs || terms->nspawn_file)
		return refuse_here(terms, "a tree of this machine as its root",
				   "import it on that node with 'ephrun image import', and use --image", error);
	if (terms->network == NETWORK_HOST)
		return refuse_here(terms, "the host's network",
				   "use --net open, and --host-port for a service of this machine's", error);
	if (terms->ssh_agent)
		return refuse_here(terms, "your ssh agent", "use --repository, whose token stays on this machine",
				   error);
	if (terms->agent && !terms->mission)
		return refuse_here(terms, "your agent's login",
				   "run the agent there with 'ephrun mission start --node', whose keys stay here",
				   error);
	return 0;
}

bool order_variable_travels(const char *variable)
{
	return text_after(variable, "TZ=") || (!strchr(variable, '/') && !text_after(variable, "PATH=") &&
					       !text_after(variable, "USER=") && !text_after(variable, "LOGNAME="));
}

static Json *select_members(const Json *terms)
{
	Json *selected = json_new(JSON_OBJECT);

	for (size_t i = 0; i < ARRAY_SIZE(ordered); i++)
		if (json_get(terms, ordered[i]))
			json_set(selected, ordered[i], json_copy(json_get(terms, ordered[i])));
	return selected;
}

Json *order_write(const Terms *terms)
{
	_cleanup_json_ Json *all = json_new(JSON_OBJECT);

	terms_to_json(terms, all);
	/* Else the worker's default could give more. */
	json_set_string(all, "network", network_mode_name(terms->network));
	Json *order = select_members(all);
	json_set_integer(order, "form", REMOTE_FORM);
	json_set_string(order, "agent", terms->agent);
	json_set_string(order, "mission", terms->mission);
	return order;
}

static int not_given(const char *what, Error *error)
{
	error_set(error, ERROR_FORBIDDEN, "its settings do not give %s", what);
	return error_hint(error, "ask for less, choose another node, or change [session] in that node's ephrun.conf");
}

static int check_limits(const Request *request, const Terms *asked, Error *error)
{
	_cleanup_free_ char *excess = ceilings_find_excess(request, asked);

	return excess ? not_given(excess, error) : 0;
}

static bool is_given(const Terms *given, const char *text)
{
	Error ignored;
	_cleanup_free_ char *rule = rule_normalize(text, &ignored);

	ARRAY_FOREACH(own, &given->allow) {
		_cleanup_free_ char *normal = rule_normalize(*own, &ignored);

		if (rule && text_equal(normal, rule))
			return true;
	}
	return false;
}

/* A name reaches public addresses alone. A range may hold others, and so may one address. */
static bool is_public(const Rule *rule)
{
	return rule->kind != RULE_RANGE ||
	       (rule->range.bits == 128 && address_scope(&rule->range.first) == SCOPE_PUBLIC);
}

static int check_rule(const Terms *given, const AddressList *own, const char *text, Error *error)
{
	_cleanup_(rules_clear) Rules rules = { 0 };

	if (rules_add(&rules, text, error) < 0)
		return -1;
	if (is_given(given, text))
		return 0;
	ARRAY_FOREACH(rule, &rules) {
		bool ours = rule->kind == RULE_RANGE && address_list_contains(own, &rule->range.first);

		if (is_public(rule) && !ours)
			continue;
		_cleanup_free_ char *what = xasprintf("the rule %.200s, which could reach its own network", text);
		return not_given(what, error);
	}
	/* With rules of its own choice, an owner would have an open network in all but name. */
	_cleanup_free_ char *what = xasprintf("the rule %.200s, since they restrict the network to others", text);
	return given->network == NETWORK_RESTRICTED ? not_given(what, error) : 0;
}

static int check_network(const Terms *given, const Terms *asked, Error *error)
{
	_cleanup_(address_list_clear) AddressList own = { 0 };
	NetworkMode mode = asked->allow.count > 0 ? MAX(asked->network, NETWORK_RESTRICTED) : asked->network;

	if (mode == NETWORK_UNSAID || mode == NETWORK_HOST)
		return not_given("the host's network", error);
	if (given->network != NETWORK_UNSAID && mode > given->network)
		return not_given(mode == NETWORK_OPEN ? "an open network" : "any network", error);
	if (asked->allow.count > RULES_MAX)
		return error_set(error, ERROR_LIMIT, "a session has at most %d rules", RULES_MAX);
	if (asked->allow.count > 0 && address_list_own(&own) < 0)
		return error_errno(error, "cannot list this machine's addresses");
	ARRAY_FOREACH(text, &asked->allow)
		if (check_rule(given, &own, *text, error) < 0)
			return -1;
	return 0;
}

/* With a mission, no store of the agent's is shared. Its id has a slash, and so names none of the worker's own. */
static int read_agent(const char *node, const Json *order, Terms *asked, Error *error)
{
	const char *agent = json_get_string(order, "agent");
	const char *mission = json_get_string(order, "mission") ?: "";

	if (!agent)
		return 0;
	if (catalog_check_name(agent, error) < 0 || catalog_check_name(mission, error) < 0)
		return -1;
	asked->agent = xstrdup(agent);
	asked->mission = xasprintf("~%s/%s", node, mission);
	return 0;
}

int order_read(const Request *request, const char *node, const Json *order, Terms *asked, Error *error)
{
	_cleanup_json_ Json *arguments = select_members(order);
	const Terms *given = &request->settings->terms;

	if (json_get_integer(order, "form") != REMOTE_FORM) {
		error_set(error, ERROR_UNSUPPORTED, "its ephrun is of another version or byte order");
		return error_hint(error, "run the same version of ephrun on both nodes");
	}
	json_append(json_set(arguments, "argv", json_new(JSON_ARRAY)), json_new_string("true"));
	if (catalog_check(catalog_get(OPERATION_RUN), arguments, error) < 0)
		return -1;
	terms_from_json(arguments, asked);
	asked->isolation = MAX(asked->isolation, given->isolation);
	if (check_limits(request, asked, error) < 0 || check_network(given, asked, error) < 0)
		return -1;
	return read_agent(node, order, asked, error);
}

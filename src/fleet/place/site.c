#include "src/fleet/place/site.h"

#include "src/base/text.h"
#include "src/fleet/driver/driver.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/place/candidates.h"
#include "src/fleet/place/census.h"
#include "src/fleet/place/policy.h"
#include "src/fleet/place/rank.h"
#include "src/supervisor/registry.h"
#include "src/supervisor/session_terms.h"

#define DEMANDS_MAX 32
#define DEMAND_LENGTH_MAX 128
#define NODES_SHOWN 20
#define NODES_IN_MESSAGE 3

/* One placement, from the terms to its explanation. */
typedef struct Placing {
	Request *request;
	Terms *terms;
	RiskPolicy policy;
	Risk risk;
	bool is_raise_unexpected;
	Candidates candidates;
	Wish wish;
	StringList keys;
	char *sandbox;
	Verdict chosen;
} Placing;

static void placing_clear(Placing *placing)
{
	candidates_clear(&placing->candidates);
	strlist_clear(&placing->keys);
	free(placing->sandbox);
}

static int check_demands(const StringList *list, const char *what, bool are_pairs, Error *error)
{
	if (list->count > DEMANDS_MAX)
		return error_set(error, ERROR_LIMIT, "a session can have %d %ss at most", DEMANDS_MAX, what);
	ARRAY_FOREACH(item, list) {
		if (**item && strlen(*item) <= DEMAND_LENGTH_MAX &&
		    (!are_pairs || (**item != '=' && strchr(*item, '='))))
			continue;
		error_set(error, ERROR_USAGE, "'%.100s' is no %s", *item, what);
		return error_hint(error, "write %s, in %d bytes at most", are_pairs ? "KEY=VALUE" : "any word",
				  DEMAND_LENGTH_MAX);
	}
	return 0;
}

static char *explain_level(const Placing *placing)
{
	return risk_explain(&placing->risk, &placing->policy, placing->terms->isolation);
}

/* Gives 1 if it has raised the level. */
static int raise_isolation(Placing *placing, Error *error)
{
	Request *request = placing->request;
	Terms *terms = placing->terms;

	if (policy_read_thresholds(request->supervisor, request->settings, &placing->policy, error) < 0)
		return -1;
	placing->risk = risk_assess(terms);
	Isolation needed = risk_level(&placing->risk, &placing->policy);
	if (needed <= MAX(terms->isolation, ISOLATION_STANDARD))
		return 0;
	placing->is_raise_unexpected = !request->asked || terms->isolation != ISOLATION_UNSAID;
	terms->isolation = needed;
	_cleanup_free_ char *why = explain_level(placing);
	if (terms->network == NETWORK_HOST) {
		error_set(error, ERROR_NO_CAPACITY, "the session cannot share the host's network: %s", why);
		return error_hint(error, "use --net open, and --host-port for a service of the host's");
	}
	return 1;
}

/* Only once the session has a place. */
static int tell_of_raise(const Placing *placing)
{
	_cleanup_free_ char *why = placing->is_raise_unexpected ? explain_level(placing) : NULL;

	if (why)
		caller_warn(&placing->request->caller, "the session's isolation is raised: %s", why);
	return 0;
}

static bool uses_this_machine(const Terms *terms)
{
	return terms->binds.count + terms->read_only_binds.count > 0 || terms->network == NETWORK_HOST ||
	       terms->rootfs || terms->nspawn_file || terms->ssh_agent || (terms->agent && !terms->mission);
}

/* Most sessions say nothing of it, and then run here with no question asked of anyone. */
static bool needs_choice(Request *request, const Terms *terms)
{
	Error ignored;

	return terms->node || terms->preferred_region || terms->required_labels.count > 0 ||
	       terms->anti_affinity_keys.count > 0 ||
	       (terms->isolation == ISOLATION_MICROVM && driver_probe_microvm(request->supervisor, &ignored) < 0);
}

static int prepare(Placing *placing, Error *error)
{
	const Sandbox *sandbox = placing->request->sandbox;
	const Terms *terms = placing->terms;
	Candidates *candidates = &placing->candidates;

	if (check_demands(&terms->required_labels, "label", true, error) < 0 ||
	    check_demands(&terms->anti_affinity_keys, "anti-affinity key", false, error) < 0 ||
	    candidates_gather(placing->request, terms->isolation, candidates, error) < 0)
		return -1;
	census_qualify_keys(sandbox ? sandbox->tenant : DEFAULT_TENANT, terms, &placing->keys);
	placing->sandbox = sandbox ? xasprintf("%s/%s", candidates->self->name, sandbox->id) : NULL;
	placing->wish = (Wish){
		.demand = demand_of(terms),
		.isolation = terms->isolation,
		.node = text_equal(terms->node, NODE_AUTO) ? NULL : terms->node,
		.only_here = uses_this_machine(terms),
		.labels = &terms->required_labels,
		.anti_affinity_keys = &placing->keys,
		.region = terms->preferred_region,
		.sandbox = placing->sandbox,
		.image = terms->image,
	};
	return 0;
}

static Json *describe_verdict(const Verdict *verdict)
{
	Json *item = json_new(JSON_OBJECT);

	json_set_string(item, "name", verdict->node->name);
	if (verdict->refusal) {
		_cleanup_free_ char *reason = refusal_explain(verdict);

		json_set_string(item, "refusal", refusal_name(verdict->refusal));
		json_set_string(item, "reason", reason);
		return item;
	}
	json_set_integer(item, "rank", verdict->rank);
	Json *points = json_set(item, "points", json_new(JSON_OBJECT));
	for (Merit merit = 0; merit < MERIT_COUNT; merit++)
		json_set_integer(points, merit_name(merit), verdict->points[merit]);
	return item;
}

static void describe_nodes(const Placing *placing, Json *placement)
{
	const NodeList *nodes = &placing->candidates.nodes;
	_cleanup_free_ Verdict *verdicts = xcalloc(nodes->count + 1, sizeof(Verdict));
	Json *list = json_set(placement, "nodes", json_new(JSON_ARRAY));
	size_t count = 0;

	ARRAY_FOREACH(node, nodes) {
		verdicts[count] = rank_judge(node, &placing->wish, NULL);
		count += verdicts[count].refusal != REFUSED_NOT_CHOSEN;
	}
	qsort(verdicts, count, sizeof(Verdict), rank_compare);
	for (size_t i = 0; i < MIN(count, NODES_SHOWN); i++)
		json_append(list, describe_verdict(&verdicts[i]));
	json_set_integer(placement, "omitted", (int64_t)(count - json_count(list)));
}

static void describe(const Placing *placing, Json *placement)
{
	json_set_integer(placement, "score", placing->risk.score);
	Json *signals = json_set(placement, "signals", json_new(JSON_ARRAY));
	for (size_t i = 0; i < placing->risk.count; i++) {
		Json *signal = json_append(signals, json_new(JSON_OBJECT));

		json_set_string(signal, "name", placing->risk.signals[i].name);
		json_set_string(signal, "meaning", placing->risk.signals[i].meaning);
		json_set_integer(signal, "points", placing->risk.signals[i].points);
	}
	json_set_string(placement, "isolation", isolation_name(placing->terms->isolation));
	json_set_string(placement, "node", placing->chosen.node ? placing->chosen.node->name : NULL);
	describe_nodes(placing, placement);
}

static void append_refusals(Buffer *text, const Placing *placing, const Json *placement)
{
	const Json *nodes = json_get(placement, "nodes");
	size_t shown = MIN(json_count(nodes), NODES_IN_MESSAGE);
	size_t more = json_count(nodes) + (size_t)json_get_integer(placement, "omitted") - shown;

	if (shown == 0 && placing->wish.node)
		buffer_printf(text, "there is no node named %.100s", placing->wish.node);
	for (size_t i = 0; i < shown; i++)
		buffer_printf(text, "%s%s %.200s", i > 0 ? ", " : "",
			      placing->candidates.in_fleet ? json_get_string(json_at(nodes, i), "name")
							   : "this machine",
			      json_get_string(json_at(nodes, i), "reason"));
	if (more > 0)
		buffer_printf(text, ", and %zu more will not do", more);
}

static int refuse(const Placing *placing, const Json *placement, Error *error)
{
	const Candidates *candidates = &placing->candidates;
	_cleanup_(buffer_clear) Buffer text = { 0 };
	bool is_raised = placing->terms->isolation > ISOLATION_STANDARD;
	_cleanup_free_ char *why = is_raised ? explain_level(placing) : NULL;

	append_refusals(&text, placing, placement);
	error_set(error, ERROR_NO_CAPACITY, "there is nowhere to run the session: %s%s%s", buffer_text(&text),
		  why ? "; " : "", why ?: "");
	if (candidates->self->strongest < placing->terms->isolation && !placing->wish.node)
		return error_hint(error, "%s; %s", candidates->no_microvm.message, candidates->no_microvm.hint);
	if (!candidates->in_fleet)
		return error_hint(
			error, "this machine is in no fleet; 'url' and 'name' under [fleet] in the settings join one");
	return error_hint(error,
			  "'ephrun node ls' lists the nodes, and 'ephrun place' with the same flags judges each");
}

static int refuse_with_details(const Placing *placing, Error *error)
{
	Request *request = placing->request;

	if (!request->details)
		request->details = json_new(JSON_OBJECT);
	Json *placement = json_set(request->details, "placement", json_new(JSON_OBJECT));
	describe(placing, placement);
	return refuse(placing, placement, error);
}

static void choose_beside_others(Placing *placing)
{
	Candidates *candidates = &placing->candidates;
	HOLD(&candidates_lock);

	placing->chosen = rank_choose(&candidates->nodes, &placing->wish, NULL);
	if (!placing->chosen.node)
		return;
	/* What is only expected may never come, so it can change the choice but not refuse it. */
	candidates_count_expected(candidates, &placing->keys);
	Verdict better = rank_choose(&candidates->nodes, &placing->wish, candidates->expected);
	placing->chosen = better.node ? better : placing->chosen;
	candidates_expect(placing->request, placing->chosen.node->name, &placing->wish.demand, &placing->keys);
}

static int keep_here(const Placing *placing, Error *error)
{
	Error lack;

	if (placing->terms->node || placing->terms->isolation != ISOLATION_MICROVM ||
	    driver_probe_microvm(placing->request->supervisor, &lack) == 0)
		return 0;
	_cleanup_free_ char *why = explain_level(placing);
	error_set(error, ERROR_NO_CAPACITY, "this machine lacks the isolation level microvm: %s", why);
	return error_hint(error, "%s; %s", lack.message, lack.hint);
}

int site_settle(Request *request, Terms *terms, bool may_move, Error *error)
{
	_cleanup_(placing_clear) Placing placing = { .request = request, .terms = terms };

	if (raise_isolation(&placing, error) < 0)
		return -1;
	if (!may_move)
		return keep_here(&placing, error) < 0 ? -1 : tell_of_raise(&placing);
	if (!needs_choice(request, terms))
		return tell_of_raise(&placing);
	if (terms->node && !text_equal(terms->node, NODE_AUTO))
		link_await_node(request->supervisor, terms->node);
	if (prepare(&placing, error) < 0)
		return -1;
	choose_beside_others(&placing);
	if (!placing.chosen.node)
		return refuse_with_details(&placing, error);
	replace_string(&terms->node, placing.chosen.node->is_self ? NULL : xstrdup(placing.chosen.node->name));
	return tell_of_raise(&placing);
}

int op_place(Request *request, Error *error)
{
	_cleanup_(terms_clear) Terms asked = { 0 };
	_cleanup_(terms_clear) Terms terms = { 0 };
	_cleanup_(placing_clear) Placing placing = { .request = request, .terms = &terms };

	if (!request->settings && !(request->settings = settings_load(request->supervisor->instance.settings_path,
								      request->directory, error)))
		return -1;
	terms_from_json(request->params, &asked);
	request->asked = &asked;
	int result = session_terms_gather(request, &asked, &terms, error) < 0 ? -1 : raise_isolation(&placing, error);
	request->asked = NULL;
	if (result < 0 || prepare(&placing, error) < 0)
		return -1;
	placing.chosen.node = placing.candidates.self;
	if (needs_choice(request, &terms)) {
		placing.chosen = rank_choose(&placing.candidates.nodes, &placing.wish, NULL);
		if (!placing.chosen.node)
			return refuse_with_details(&placing, error);
	}
	describe(&placing, request->result);
	return tell_of_raise(&placing);
}

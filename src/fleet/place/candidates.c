#include "src/fleet/place/candidates.h"

#include "src/base/text.h"
#include "src/fleet/driver/driver.h"
#include "src/fleet/link/nodes.h"
#include "src/fleet/place/census.h"

/* A request that only checks its terms, or that fails, is never forgotten otherwise. */
#define EXPECTED_FOR_MS (5 * SECOND_MS)

typedef struct Expectation {
	const Request *request; /* to tell them apart; it may be gone */
	char *node;
	Amounts demand;
	StringList anti_affinity_keys;
	int64_t until_ms;
} Expectation;

pthread_mutex_t candidates_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	Expectation *items;
	size_t count;
	size_t capacity;
} expectations;

void candidates_clear(Candidates *candidates)
{
	node_list_clear(&candidates->nodes);
	free(candidates->expected);
}

static int compare_name(const void *name, const void *node)
{
	return strcmp(name, ((const Node *)node)->name);
}

/* Its number, or the count if there is none. */
static size_t find(const Candidates *candidates, const char *name)
{
	const NodeList *nodes = &candidates->nodes;
	const Node *node =
		name ? bsearch(name, nodes->items, nodes->count, sizeof(Node), compare_name) : candidates->self;

	return node ? (size_t)(node - nodes->items) : nodes->count;
}

/* What a node says lags behind, but it has at least the sessions that we have given it. */
static void add_own_sessions(Candidates *candidates, const Census *census)
{
	_cleanup_free_ Amounts *ours = xcalloc(candidates->nodes.count, sizeof(Amounts));

	ARRAY_FOREACH(resident, census) {
		size_t at = find(candidates, resident->node);

		if (at == candidates->nodes.count)
			continue;
		amounts_add(&ours[at], &resident->demand);
		strlist_add_all(&candidates->nodes.items[at].anti_affinity_keys, &resident->anti_affinity_keys);
	}
	for (size_t i = 0; i < candidates->nodes.count; i++) {
		Amounts *reserved = &candidates->nodes.items[i].reserved;

		for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
			*amount_at(reserved, resource) =
				MAX(amount_of(reserved, resource), amount_of(&ours[i], resource));
	}
}

int candidates_gather(Request *request, Isolation wanted, Candidates *candidates, Error *error)
{
	_cleanup_census_ Census census = { 0 };
	Node *self = NULL;

	census_prepare(request->supervisor);
	if (link_list_nodes(request->supervisor, &candidates->nodes, error) < 0 ||
	    census_take(request->supervisor, NULL, &census, error) < 0)
		return -1;
	ARRAY_FOREACH(node, &candidates->nodes)
		self = node->is_self ? node : self;
	candidates->in_fleet = self != NULL;
	if (!self) {
		node_list_clear(&candidates->nodes);
		self = ARRAY_PUSH(&candidates->nodes);
		*self = (Node){ .name = xstrdup(NODE_ALONE), .is_self = true, .is_worker = true };
	}
	/* Of this machine we know better than it last said. */
	self->reserved = (Amounts){ 0 };
	strlist_clear(&self->anti_affinity_keys);
	self->strongest =
		wanted == ISOLATION_MICROVM && driver_probe_microvm(request->supervisor, &candidates->no_microvm) == 0
			? ISOLATION_MICROVM
			: ISOLATION_STRICT;
	candidates->self = self;
	candidates->expected = xcalloc(candidates->nodes.count, sizeof(Amounts));
	add_own_sessions(candidates, &census);
	return 0;
}

static void drop(const Request *request, int64_t now_ms)
{
	size_t kept = 0;

	ARRAY_FOREACH(expectation, &expectations) {
		if (expectation->request != request && expectation->until_ms > now_ms) {
			expectations.items[kept++] = *expectation;
			continue;
		}
		free(expectation->node);
		strlist_clear(&expectation->anti_affinity_keys);
	}
	expectations.count = kept;
}

void candidates_count_expected(Candidates *candidates, const StringList *anti_affinity_keys)
{
	drop(NULL, monotonic_ms());
	ARRAY_FOREACH(expectation, &expectations) {
		size_t at = find(candidates, expectation->node);

		if (at == candidates->nodes.count)
			continue;
		amounts_add(&candidates->expected[at], &expectation->demand);
		ARRAY_FOREACH(key, anti_affinity_keys)
			if (strlist_contains(&expectation->anti_affinity_keys, *key))
				strlist_add(&candidates->nodes.items[at].anti_affinity_keys, *key);
	}
}

void candidates_expect(const Request *request, const char *node, const Amounts *demand,
		       const StringList *anti_affinity_keys)
{
	Expectation *expectation = ARRAY_PUSH(&expectations);

	*expectation = (Expectation){ request, xstrdup(node), *demand, { 0 }, monotonic_ms() + EXPECTED_FOR_MS };
	strlist_add_all(&expectation->anti_affinity_keys, anti_affinity_keys);
}

void candidates_forget(const Request *request)
{
	HOLD(&candidates_lock);

	if (expectations.count > 0)
		drop(request, request ? monotonic_ms() : INT64_MAX);
}

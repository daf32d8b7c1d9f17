#include "src/fleet/place/rank.h"

#include "src/base/text.h"

#define WHOLE 1000

static const struct {
	const char *name;
	int most;
} merits[MERIT_COUNT] = {
	[MERIT_HEADROOM] = { "headroom", 350 },	   [MERIT_BALANCE] = { "balance", 100 },
	[MERIT_CALM] = { "low_pressure", 150 },	   [MERIT_WARM_LAYERS] = { "warm_layers", 120 },
	[MERIT_WARM_IMAGE] = { "warm_image", 80 }, [MERIT_REGION] = { "region", 200 },
};

static const struct {
	const char *name;
	const char *words;
} refusals[REFUSAL_COUNT] = {
	[REFUSED_NOT_CHOSEN] = { "not_chosen", "was not asked for" },
	[REFUSED_STALE] = { "stale", "is stale" },
	[REFUSED_DRAINING] = { "draining", "is draining" },
	[REFUSED_NO_WORKER] = { "no_worker", "is no worker" },
	[REFUSED_NOT_HERE] = { "not_here", "lacks this machine's paths, network and logins" },
	[REFUSED_ISOLATION] = { "isolation", "lacks the isolation level " },
	[REFUSED_LABEL] = { "label", "lacks the label " },
	[REFUSED_ANTI_AFFINITY] = { "anti_affinity", "has a session with the key " },
	[REFUSED_FULL] = { "full", "has no room in " },
};

const char *refusal_name(Refusal refusal)
{
	return refusals[refusal].name;
}

const char *merit_name(Merit merit)
{
	return merits[merit].name;
}

char *refusal_explain(const Verdict *verdict)
{
	return xasprintf("%s%s", refusals[verdict->refusal].words, verdict->subject ?: "");
}

/* The first of @wanted that is, or is not, in @list. */
static const char *find_first(const StringList *wanted, const StringList *list, bool present)
{
	ARRAY_FOREACH(item, wanted)
		if (strlist_contains(list, *item) == present)
			return *item;
	return NULL;
}

static Refusal find_refusal(const Node *node, const Wish *wish, const char **subject)
{
	/* Our own sessions need neither the server nor a worker's consent, once they are meant for here. */
	bool meant_for_here = node->is_self && (wish->node || wish->only_here);

	if (wish->node && !text_equal(wish->node, node->name))
		return REFUSED_NOT_CHOSEN;
	if (node->stale && !node->is_self)
		return REFUSED_STALE;
	if (node->draining)
		return REFUSED_DRAINING;
	if (!node->is_worker && !meant_for_here)
		return REFUSED_NO_WORKER;
	if (wish->only_here && !node->is_self)
		return REFUSED_NOT_HERE;
	if (node->strongest < wish->isolation) {
		*subject = isolation_name(wish->isolation);
		return REFUSED_ISOLATION;
	}
	if ((*subject = find_first(wish->labels, &node->labels, false)))
		return REFUSED_LABEL;
	const char *key = find_first(wish->anti_affinity_keys, &node->anti_affinity_keys, true);
	if (key)
		*subject = strchr(key, '/') + 1;
	return key ? REFUSED_ANTI_AFFINITY : REFUSED_NOT;
}

/* What would be free of its scarcest resource and of its most plentiful, each out of WHOLE. */
typedef struct Spread {
	int least;
	int most;
} Spread;

/* Gives the resource that has no room, or NULL. */
static const char *find_spread(const Node *node, const Wish *wish, const Amounts *expected, Spread *spread)
{
	*spread = (Spread){ .least = WHOLE };
	for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		int64_t capacity = amount_of(&node->capacity, resource);
		int64_t taken = amount_sum(amount_of(&node->reserved, resource), amount_of(&wish->demand, resource));

		if (capacity == 0)
			continue;
		if (taken > capacity)
			return resource_name(resource);
		int64_t left = MAX(capacity - amount_sum(taken, expected ? amount_of(expected, resource) : 0), 0);
		int share = (int)(left * WHOLE / capacity);
		spread->least = MIN(spread->least, share);
		spread->most = MAX(spread->most, share);
	}
	spread->most = MAX(spread->most, spread->least);
	return NULL;
}

Verdict rank_judge(const Node *node, const Wish *wish, const Amounts *expected)
{
	Verdict verdict = { .node = node };
	Spread spread;

	if ((verdict.refusal = find_refusal(node, wish, &verdict.subject)))
		return verdict;
	if ((verdict.subject = find_spread(node, wish, expected, &spread))) {
		verdict.refusal = REFUSED_FULL;
		return verdict;
	}
	const int shares[MERIT_COUNT] = {
		[MERIT_HEADROOM] = spread.least,
		[MERIT_BALANCE] = WHOLE - (spread.most - spread.least),
		[MERIT_CALM] = WHOLE - (int)MIN(MAX(node->pressure, 0), WHOLE),
		[MERIT_WARM_LAYERS] =
			WHOLE * (node->is_self || (wish->sandbox && strlist_contains(&node->warm, wish->sandbox))),
		[MERIT_WARM_IMAGE] = WHOLE * (wish->image && strlist_contains(&node->images, wish->image)),
		[MERIT_REGION] = WHOLE * (wish->region && text_equal(wish->region, node->region)),
	};
	for (Merit merit = 0; merit < MERIT_COUNT; merit++) {
		verdict.points[merit] = shares[merit] * merits[merit].most / WHOLE;
		verdict.rank += verdict.points[merit];
	}
	return verdict;
}

int rank_compare(const void *a, const void *b)
{
	const Verdict *first = a;
	const Verdict *second = b;

	if (!first->refusal != !second->refusal)
		return first->refusal ? 1 : -1;
	/* Of the refused, those that came nearest say most. */
	return (int)second->refusal - (int)first->refusal ?: second->rank - first->rank ?:
							 strcmp(first->node->name, second->node->name);
}

Verdict rank_choose(const NodeList *nodes, const Wish *wish, const Amounts *expected)
{
	Verdict best = { 0 };

	for (size_t i = 0; i < nodes->count; i++) {
		Verdict verdict = rank_judge(&nodes->items[i], wish, expected ? &expected[i] : NULL);

		if (!verdict.refusal && (!best.node || rank_compare(&verdict, &best) < 0))
			best = verdict;
	}
	return best;
}

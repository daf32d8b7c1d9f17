/* Times the choice of a node among more and more simulated ones, beside one plain pass over the same nodes. */
#include <stdio.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/fleet/place/rank.h"

#define ROUNDS 21
#define NODES_A_ROUND 200000
#define WARM_SANDBOXES 16

static int64_t draw(int64_t below)
{
	static uint64_t state = HASH_START;

	state = hash_text(state, "next");
	return (int64_t)(state >> 16) % below;
}

static void add_node(NodeList *nodes)
{
	size_t number = nodes->count;
	Node *node = ARRAY_PUSH(nodes);

	*node = (Node){
		.name = xasprintf("node-%05zu", number),
		.region = xasprintf("region-%d", (int)draw(8)),
		.is_worker = true,
		.stale = draw(50) == 0,
		.draining = draw(50) == 0,
		.strongest = draw(2) ? ISOLATION_MICROVM : ISOLATION_STRICT,
		.capacity = { 64000, 256 * GIB, 1024 * GIB, 1000 },
		.reserved = { draw(64000), draw(256 * GIB), draw(1024 * GIB), draw(1000) },
		.pressure = draw(1000),
	};
	strlist_add(&node->labels, "arch=amd64");
	strlist_add(&node->labels, draw(10) ? "disk=ssd" : "disk=hdd");
	strlist_add(&node->images, draw(2) ? "debian:12" : "node:22");
	strlist_take(&node->anti_affinity_keys, xasprintf("default/key-%d", (int)draw(20)));
	for (int i = 0; i < WARM_SANDBOXES; i++)
		strlist_take(&node->warm, xasprintf("home/%012d", (int)draw(100)));
}

static int compare_times(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Reads what a choice has to read, and so meets the same caches. */
static size_t pass_over(const NodeList *nodes, const Wish *wish)
{
	size_t found = 0;

	ARRAY_FOREACH(node, nodes)
		found += strlist_contains(&node->warm, wish->sandbox) + strlist_contains(&node->labels, "disk=ssd");
	return found;
}

static size_t choose(const NodeList *nodes, const Wish *wish)
{
	return rank_choose(nodes, wish, NULL).node != NULL;
}

/* The median, in nanoseconds for each node. */
static double measure(size_t (*work)(const NodeList *, const Wish *), const NodeList *nodes, const Wish *wish)
{
	size_t repeats = MAX(NODES_A_ROUND / nodes->count, 1);
	double times[ROUNDS];

	for (size_t round = 0; round < ROUNDS; round++) {
		int64_t start_us = monotonic_us();

		for (size_t i = 0; i < repeats; i++)
			if (work(nodes, wish) == 0)
				abort();
		times[round] = (double)(monotonic_us() - start_us) * 1000 / (double)(repeats * nodes->count);
	}
	qsort(times, ROUNDS, sizeof(double), compare_times);
	return times[ROUNDS / 2];
}

int main(void)
{
	_cleanup_(node_list_clear) NodeList nodes = { 0 };
	const StringList labels = { .items = (char *[]){ "disk=ssd" }, .count = 1 };
	const StringList keys = { .items = (char *[]){ "default/key-3" }, .count = 1 };
	const Wish wish = {
		.demand = { 2000, 4 * GIB, 10 * GIB, 1 },
		.isolation = ISOLATION_STRICT,
		.labels = &labels,
		.anti_affinity_keys = &keys,
		.region = "region-3",
		.sandbox = "home/000000000042",
		.image = "debian:12",
	};
	double first = 0;

	printf("%8s %12s %12s %12s %16s\n", "nodes", "a choice", "for a node", "beside 100", "beside a pass");
	for (size_t count = 100; count <= 10000; count *= 10) {
		while (nodes.count < count)
			add_node(&nodes);
		double each = measure(choose, &nodes, &wish);
		first = first > 0 ? first : each;
		printf("%8zu %9.1f us %9.1f ns %12.2f %16.2f\n", count, each * (double)count / 1000, each, each / first,
		       each / measure(pass_over, &nodes, &wish));
	}
	return 0;
}

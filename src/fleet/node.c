#include "src/fleet/node.h"

#define USUAL_CPU_MILLIS 10
#define USUAL_MEMORY_BYTES (32 * MIB)
#define USUAL_DISK_BYTES (32 * MIB)
#define AMOUNT_MAX (INT64_C(1) << 52)

static const struct {
	const char *name;
	size_t offset;
} resources[RESOURCE_COUNT] = {
	[RESOURCE_CPU] = { "cpus", offsetof(Amounts, cpu_millis) },
	[RESOURCE_MEMORY] = { "memory", offsetof(Amounts, memory_bytes) },
	[RESOURCE_DISK] = { "disk", offsetof(Amounts, disk_bytes) },
	[RESOURCE_SESSIONS] = { "sessions", offsetof(Amounts, sessions) },
};

void node_clear(Node *node)
{
	free(node->name);
	free(node->region);
	strlist_clear(&node->labels);
	strlist_clear(&node->warm);
	strlist_clear(&node->images);
	strlist_clear(&node->anti_affinity_keys);
	*node = (Node){ 0 };
}

void node_list_clear(NodeList *nodes)
{
	ARRAY_FOREACH(node, nodes)
		node_clear(node);
	free(nodes->items);
	*nodes = (NodeList){ 0 };
}

Amounts demand_of(const Terms *terms)
{
	return (Amounts){
		.cpu_millis = terms->cpu_millis ?: USUAL_CPU_MILLIS,
		.memory_bytes = terms->memory_bytes ?: (int64_t)USUAL_MEMORY_BYTES,
		.disk_bytes = terms->disk_bytes ?: (int64_t)USUAL_DISK_BYTES,
		.sessions = 1,
	};
}

const char *resource_name(Resource resource)
{
	return resources[resource].name;
}

int64_t *amount_at(Amounts *amounts, Resource resource)
{
	return (int64_t *)((char *)amounts + resources[resource].offset);
}

int64_t amount_of(const Amounts *amounts, Resource resource)
{
	int64_t amount = *(const int64_t *)((const char *)amounts + resources[resource].offset);

	return MIN(MAX(amount, 0), AMOUNT_MAX);
}

int64_t amount_sum(int64_t a, int64_t b)
{
	return MIN(a + b, AMOUNT_MAX);
}

void amounts_add(Amounts *sum, const Amounts *more)
{
	for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
		*amount_at(sum, resource) = amount_sum(amount_of(sum, resource), amount_of(more, resource));
}

#include "src/fleet/node.h"

#define USUAL_CPU_MILLIS 100
#define USUAL_MEMORY_BYTES (128 * MIB)
#define USUAL_DISK_BYTES (128 * MIB)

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

/* A node of the fleet, as it last described itself. All but our own come from other machines, and may lie. */
#pragma once

#include "src/supervisor/terms.h"

#define NODE_AUTO "auto"

/* In a capacity, 0 is "not bounded". */
typedef struct Amounts {
	int64_t cpu_millis;
	int64_t memory_bytes;
	int64_t disk_bytes;
	int64_t sessions;
} Amounts;

typedef enum Resource {
	RESOURCE_CPU,
	RESOURCE_MEMORY,
	RESOURCE_DISK,
	RESOURCE_SESSIONS,
	RESOURCE_COUNT,
} Resource;

typedef struct Node {
	char *name;
	char *region; /* may be NULL */
	StringList labels; /* KEY=VALUE */
	bool is_self;
	bool is_worker; /* it takes other nodes' sessions */
	bool stale; /* its lease has run out */
	bool draining;
	Isolation strongest; /* it has every level up to this */
	Amounts capacity;
	Amounts reserved; /* by its sessions, whoever owns them; see demand_of() */
	int64_t pressure; /* from 0 to 1000: the share of time in which its tasks wait for a processor, memory or a disk
			   */
	StringList warm; /* the ids of the sandboxes whose layers it has, as NODE/ID */
	StringList images; /* their names */
	StringList anti_affinity_keys; /* of its sessions, as TENANT/KEY */
} Node;

typedef struct NodeList {
	Node *items;
	size_t count;
	size_t capacity;
} NodeList;

void node_clear(Node *node);
void node_list_clear(NodeList *nodes);
/* What a session on @terms reserves: its limits, or a small default for each that it lacks. */
Amounts demand_of(const Terms *terms);

/* As the key in the settings: cpus, memory, disk or sessions. */
const char *resource_name(Resource resource);
int64_t *amount_at(Amounts *amounts, Resource resource);
/* These hold their answers between 0 and a bound that leaves room for arithmetic, whatever a node has claimed. */
int64_t amount_of(const Amounts *amounts, Resource resource);
int64_t amount_sum(int64_t a, int64_t b);
void amounts_add(Amounts *sum, const Amounts *more);

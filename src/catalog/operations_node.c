/* The nodes of a fleet. */
#include "src/catalog/declare.h"

/* clang-format off */

#define NODE_WORD { "name", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "NODE", .help = "The node." }
#define NODE_NAME { "name", VALUE_STRING, .help = "The node's name." }

static const Field amount_fields[] = {
	{ "cpu_millis", VALUE_INTEGER, .help = "Thousandths of a processor." },
	{ "memory_bytes", VALUE_INTEGER, .help = "Memory." },
	{ "disk_bytes", VALUE_INTEGER, .help = "Disk." },
	{ "sessions", VALUE_INTEGER, .help = "Sessions." },
	END,
};

static const Field node_fields[] = {
	NODE_NAME,
	{ "state", VALUE_STRING, .help = "ready; draining; or stale, if it has no lease or we cannot tell." },
	{ "self", VALUE_BOOLEAN, .help = "It is the node that answers." },
	{ "draining", VALUE_BOOLEAN, .help = "New sessions avoid it. A stale node may be draining too." },
	{ "epoch", VALUE_INTEGER, .optional = true, .help = "Of its lease. It is another after each loss." },
	{ "protocol", VALUE_INTEGER, .help = "The version of the fleet's protocol that it speaks." },
	{ "worker", VALUE_BOOLEAN, .help = "It takes other nodes' sessions." },
	{ "region", VALUE_STRING, .optional = true, .help = "As its settings say." },
	{ "isolation", VALUE_STRING, .help = "The strongest level that it has." },
	{ "capacity", VALUE_OBJECT, .fields = amount_fields, .help = "What it offers; 0 is no bound." },
	{ "reserved", VALUE_OBJECT, .fields = amount_fields, .help = "What its sessions have of that." },
	{ "pressure", VALUE_INTEGER, .help = "From 0 to 1000: how much its tasks wait for a processor, memory or a disk." },
	{ "labels", VALUE_STRING, .list = true, .help = "As KEY=VALUE." },
	{ "warm", VALUE_STRING, .list = true, .help = "The sandboxes whose layers it has, as NODE/ID." },
	{ "images", VALUE_STRING, .list = true, .help = "The names of its images." },
	{ "anti_affinity_keys", VALUE_STRING, .list = true, .help = "Of its sessions, as TENANT/KEY." },
	END,
};

static const Field link_fields[] = {
	{ "url", VALUE_STRING, .help = "The server that was last tried." },
	{ "connected", VALUE_BOOLEAN, .help = "This node has joined, and is in touch." },
	FAILURE("problem", "Why it is not."),
	{ "encrypted", VALUE_BOOLEAN, .help = "This node insists on TLS." },
	{ "authenticated", VALUE_BOOLEAN, .help = "This node shows credentials." },
	{ "role", VALUE_STRING, .optional = true, .help = "What the server lets it be: worker, operator or unconfined." },
	{ "lease_ms", VALUE_INTEGER, .help = "How long a lease lasts." },
	{ "sent_bytes", VALUE_INTEGER, .help = "To other nodes, since the supervisor started." },
	{ "received_bytes", VALUE_INTEGER, .help = "From them." },
	END,
};

const Operation node_operations[] = {
	{
		OPERATION_NODE_LS, "node.ls", GROUP_MANAGEMENT, .global = true,
		.summary = "List the nodes of the fleet",
		.help = "Lists each node that has joined the fleet of [fleet] in your settings, as it last described itself.",
		.result = FIELDS(
			OBJECTS("nodes", node_fields, "By name; none outside a fleet."),
			{ "link", VALUE_OBJECT, .optional = true, .fields = link_fields, .help = "This node's link to the server." },
			WARNINGS),
	},
	{
		OPERATION_NODE_DRAIN, "node.drain", GROUP_MANAGEMENT, .mutates = true, .global = true,
		.summary = "Keep new sessions off a node",
		.help = "The sessions that it has go on. The server keeps the mark, also while the node is away. It takes an "
			"operator's credentials.",
		.arguments = ARGUMENTS(
			NODE_WORD,
			{ "undo", VALUE_BOOLEAN, .flag = "undo", .help = "Let it take sessions again." }),
		.result = FIELDS(NODE_NAME, { "draining", VALUE_BOOLEAN, .help = "As it is now." }, MUTATED),
	},
	{
		OPERATION_NODE_RM, "node.rm", GROUP_MANAGEMENT, .mutates = true, .global = true, .destructive = true,
		.summary = "Forget a node that has left",
		.help = "Takes a stale node off the list, with its mark of draining. While the server knows its credentials, "
			"it can join again. It takes an operator's credentials.",
		.arguments = ARGUMENTS(NODE_WORD),
		.result = FIELDS(NODE_NAME, MUTATED),
	},
	{
		OPERATION_NODE_PING, "node.ping", GROUP_MANAGEMENT, .global = true,
		.summary = "Try the link to a node",
		.help = "Calls the node's supervisor through the server, and says how long that took.",
		.arguments = ARGUMENTS(
			NODE_WORD,
			{ "size_bytes", VALUE_SIZE, .flag = "size", .placeholder = "SIZE",
			  .help = "Also send a worker this much, as layers are sent, and compare the digests." }),
		.result = FIELDS(
			NODE_NAME,
			{ "version", VALUE_STRING, .help = "Of its ephrun." },
			{ "round_trip_us", VALUE_INTEGER, .help = "Microseconds for one call, which is two round trips." },
			{ "sent_bytes", VALUE_INTEGER, .optional = true, .help = "With a size: how much has arrived." },
			{ "transfer_us", VALUE_INTEGER, .optional = true, .help = "How long that took." }),
	},
	END,
};

/* Risk, placement and quotas. */
#include "src/catalog/declare.h"

/* clang-format off */

const Field placement_fields[] = {
	{ "score", VALUE_INTEGER, .help = "The session's risk, from 0 to 100." },
	OBJECTS("signals", FIELDS(
		{ "name", VALUE_STRING,
		  .help = "sensitivity, network, untrusted_repo, generated_code, secrets, host_mounts, public_exposure or long_life." },
		{ "meaning", VALUE_STRING, .help = "The same in words." },
		{ "points", VALUE_INTEGER, .help = "What it adds." }), "What the score is made of."),
	{ "isolation", VALUE_STRING, .help = "The level that the session needs." },
	{ "node", VALUE_STRING, .optional = true, .help = "Where it runs; 'local' outside a fleet." },
	OBJECTS("nodes", FIELDS(
		{ "name", VALUE_STRING, .help = "The node's." },
		{ "rank", VALUE_INTEGER, .optional = true, .help = "From 0 to 1000, if it would do." },
		{ "points", VALUE_OBJECT, .optional = true, .help = "What the rank is made of.", .fields = FIELDS(
			{ "headroom", VALUE_INTEGER, .help = "For what would be left of its scarcest resource." },
			{ "balance", VALUE_INTEGER, .help = "For using its resources evenly." },
			{ "low_pressure", VALUE_INTEGER, .help = "For tasks that seldom wait." },
			{ "warm_layers", VALUE_INTEGER, .help = "For having the sandbox's layers." },
			{ "warm_image", VALUE_INTEGER, .help = "For having the image." },
			{ "region", VALUE_INTEGER, .help = "For being in the preferred region." }) },
		{ "refusal", VALUE_STRING, .optional = true,
		  .help = "stale, draining, no_worker, not_here, isolation, label, anti_affinity or full." },
		{ "reason", VALUE_STRING, .optional = true, .help = "The same in words." }), "The best 20, and the best first."),
	OMITTED("nodes"),
	WARNINGS,
	END,
};

#define AMOUNT_FIELDS(...) FIELDS( \
	{ "sessions", VALUE_INTEGER, __VA_ARGS__ .help = "Open sessions." }, \
	{ "cpu_millis", VALUE_INTEGER, __VA_ARGS__ .help = "Thousandths of a processor." }, \
	{ "memory_bytes", VALUE_INTEGER, __VA_ARGS__ .help = "Memory." }, \
	{ "disk_bytes", VALUE_INTEGER, __VA_ARGS__ .help = "Disk." })

const Operation place_operations[] = {
	{
		OPERATION_PLACE, "place", GROUP_OBSERVABILITY,
		.summary = "Explain a session's risk, isolation and node",
		.help = "Says what `run` would choose for a new session with these flags, and why. It starts nothing.",
		.arguments = ARGUMENTS(TERMS_ARGUMENTS),
		.result = placement_fields,
	},
	{
		OPERATION_QUOTA, "quota", GROUP_OBSERVABILITY, .global = true,
		.summary = "List tenants' quotas, and what their sessions reserve",
		.help = "Quotas come from [tenant NAME] in your settings.",
		.result = FIELDS(
			OBJECTS("tenants", FIELDS(
				{ "name", VALUE_STRING, .help = "The tenant's." },
				{ "reserved", VALUE_OBJECT, .fields = AMOUNT_FIELDS(), .help = "By its open sessions, on any node." },
				{ "quota", VALUE_OBJECT, .fields = AMOUNT_FIELDS(.optional = true,), .help = "Its bounds." }),
				"By name."),
			WARNINGS),
	},
	END,
};

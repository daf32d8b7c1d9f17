/* The twelve tools. Each is one operation, and then perhaps a wait, which is made again if the supervisor is replaced.
 */
#include <inttypes.h>

#include "mcp/sandbox/sandbox.h"
#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/catalog/declare.h"

#define WAIT_DEFAULT_MS (5 * MINUTE_MS)

static void copy(Json *to, const char *key, const Json *from, const char *from_key)
{
	if (json_get(from, from_key))
		json_set(to, key, json_copy(json_get(from, from_key)));
}

static void tell(Errand *errand, const Json *result)
{
	Json *answer = json_copy(result);

	/* It names the call in the journal, and would be taken for the operation to wait for. */
	json_free(json_detach(answer, "operation_id"));
	/* Under the names that the next call takes them by. */
	copy(answer, "sandbox_id", json_get(answer, "sandbox"), "id");
	copy(answer, "operation_id", json_get(answer, "operation"), "id");
	copy(answer, "tunnel_id", json_get(answer, "tunnel"), "id");
	if (json_get(answer, "create_operation") &&
	    !text_equal(json_get_string(json_get(answer, "operation"), "kind"), "create"))
		copy(answer, "agent_operation", answer, "operation");
	errand_answer(errand, answer, text_equal(json_get_string(json_get(answer, "operation"), "state"), "failed"));
}

static void tell_with_creation(Errand *errand, const Json *result)
{
	copy(errand->memo, "create_operation", result, "operation");
	tell(errand, errand->memo);
}

static void tell_waited(Errand *errand, const Json *result)
{
	const char *creation = json_get_string(json_get(errand->memo, "create_operation"), "id");

	json_set_all(errand->memo, result);
	if (creation)
		json_set_string(errand_call(errand, OPERATION_BOX_OPERATION, tell_with_creation, NULL), "operation",
				creation);
	else
		tell(errand, errand->memo);
}

static void tell_unwaited(Errand *errand, const Json *failure)
{
	errand_warn(errand, "the operation goes on, and sandbox_wait can follow it; this wait has failed: %s",
		    json_get_string(failure, "message") ?: "");
	tell(errand, errand->memo);
}

static void wait_if_asked(Errand *errand, const Json *result)
{
	bool waits = json_get(errand->arguments, "wait") ? json_get_boolean(errand->arguments, "wait")
							 : errand->tool->operation != OPERATION_BOX_CREATE;

	json_set_all(errand->memo, result);
	if (waits)
		copy(errand_call(errand, OPERATION_BOX_WAIT, tell_waited, tell_unwaited), "operation",
		     json_get(result, "operation"), "id");
	else
		tell(errand, result);
}

static int check_keys(const Json *map, Error *error)
{
	JSON_FOREACH(member, map)
		if (!*member->key || strchr(member->key, '=') || strlen(member->string) != member->length)
			return error_set(error, ERROR_USAGE,
					 "'%.100s' in '%s': a name is not empty and has no '=', and a value has no NUL",
					 member->key, map->key);
	return 0;
}

static const char *const maps[] = { "env", "labels", "required_labels" };

static void add_maps(const Errand *errand, Json *params)
{
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++) {
		_cleanup_(strlist_clear) StringList pairs = { 0 };

		JSON_FOREACH(member, json_get(errand->arguments, maps[i]))
			strlist_take(&pairs, xasprintf("%s=%s", member->key, member->string));
		if (pairs.count > 0)
			json_set(params, maps[i], json_new_strings(&pairs));
	}
}

static void add_amounts(const Errand *errand, Json *params)
{
	static const struct {
		const char *argument;
		const char *param;
		int64_t unit;
	} amounts[] = {
		{ "memory_mib", "memory_bytes", MIB },
		{ "disk_mib", "disk_limit_bytes", MIB },
		{ "ttl_seconds", "ttl_ms", SECOND_MS },
		{ "timeout_seconds", "timeout_ms", SECOND_MS },
		{ "command_timeout_seconds", "timeout_ms", SECOND_MS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
		if (json_get(errand->arguments, amounts[i].argument))
			json_set_integer(params, amounts[i].param,
					 json_get_integer(errand->arguments, amounts[i].argument) * amounts[i].unit);
}

static void add_exposures(const Errand *errand, Json *params)
{
	_cleanup_(strlist_clear) StringList exposures = { 0 };

	JSON_FOREACH(item, json_get(errand->arguments, "exposures")) {
		const char *subdomain = json_get_string(item, "subdomain");

		strlist_take(&exposures, xasprintf("%" PRId64 "%s%s", json_get_integer(item, "container_port"),
						   subdomain ? ":" : "", subdomain ?: ""));
	}
	if (exposures.count > 0)
		json_set(params, "exposures", json_new_strings(&exposures));
}

/* What the user chose for the server. `granted_terms`, even if empty, tells the supervisor that a model is asking. */
static void add_choices(Errand *errand)
{
	Json *common = errand->common;

	if (!json_get(common, "granted_terms"))
		json_set(common, "granted_terms", json_new(JSON_OBJECT));
	copy(common, "templates", errand_choices(errand), "templates");
	copy(common, "share", errand_choices(errand), "share");
	copy(common, "project", common, "sandbox_id");
	if (json_get(errand_choices(errand), "checkout"))
		copy(common, "checkout", common, "directory");
}

static void perform(Errand *errand, _unused_ const Json *outcome)
{
	Error error;

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++) {
		if (check_keys(json_get(errand->arguments, maps[i]), &error) < 0) {
			errand_fail(errand, &error);
			return;
		}
	}
	add_choices(errand);
	Json *params = errand_call_as_mapped(errand);
	add_maps(errand, params);
	add_amounts(errand, params);
	add_exposures(errand, params);
	if (errand->operation == OPERATION_BOX_WAIT && !json_get(params, "timeout_ms"))
		json_set_integer(params, "timeout_ms", WAIT_DEFAULT_MS);
}

static void tell_agents(Errand *errand, const Json *result)
{
	Json *answer = json_new(JSON_OBJECT);
	Json *agents = json_set(answer, "agents", json_new(JSON_ARRAY));

	JSON_FOREACH(profile, json_get(result, "profiles")) {
		Json *agent = json_append(agents, json_new(JSON_OBJECT));
		const Json *program = json_at(json_get(profile, "command"), 0);

		copy(agent, "name", profile, "name");
		if (program)
			json_set(agent, "executable", json_copy(program));
		copy(agent, "built_in", profile, "built_in");
		copy(agent, "installed", profile, "installed");
	}
	errand_answer(errand, answer, false);
}

static void tell_capabilities(Errand *errand, const Json *result)
{
	Json *answer = json_new(JSON_OBJECT);

	json_set_string(answer, "server", "ephrun");
	json_set_all(answer, json_get(result, "capabilities"));
	errand_answer(errand, answer, false);
}

/* clang-format off */

#define PASSINGS(...) (const Passing[]) { __VA_ARGS__, END }
#define SAME(name) { name, name }
#define TO_BOX { "sandbox_id", "box" }
#define CALLS(id, then) .perform = perform, .operation = (id), .tell = (then)

#define NEEDED(name, text) { name, VALUE_STRING, .required = true, .help = (text) }
#define SANDBOX_ID NEEDED("sandbox_id", "")
#define TENANT NEEDED("tenant", "Whose it is, as a slug. 'default' is the user, and alone has their toolchains.")
#define NUMBER(name, most, text) { name, VALUE_INTEGER, .positive = true, .maximum = (most), .help = (text) }
#define SECONDS(name, text) NUMBER(name, 86400, text)
#define TTL NUMBER("ttl_seconds", 604800, "When its processes are stopped; its files stay. Default 3600, at most 604800.")
#define NETWORK(text) { "network", VALUE_STRING, .choices = CHOICES("deny", "restricted", "open"), .help = (text) }
#define WAIT { "wait", VALUE_BOOLEAN, .help = "Default true. If false, answer at once with the operation." }
#define PORT { "container_port", VALUE_INTEGER, .required = true, .positive = true, .maximum = 65535 }
#define SUBDOMAIN { "subdomain", VALUE_STRING, .help = "For a public URL; random unless given." }
#define WORDS(name, ...) { name, VALUE_STRING, .list = true, __VA_ARGS__ }

const MappedTool sandbox_capabilities_reader = { "capabilities", CALLS(OPERATION_BOX_INFO, tell_capabilities) };
const MappedTool sandbox_agents_reader = { "agents", CALLS(OPERATION_PROFILES, tell_agents) };

const MappedTool sandbox_tools[] = {
	{
		"sandbox_health", "Whether the server works, and which images, networks and limits you may ask for.",
		.read_only = true, CALLS(OPERATION_BOX_INFO, tell),
	},
	{
		"sandbox_create",
		"Begin to make a sandbox, and get it with its operation. Its risk chooses its isolation and its node.",
		ARGUMENTS(
			TENANT,
			NEEDED("image", "'default' for the server's usual root, or one that sandbox_health lists. None is pulled."),
			WORDS("command", .help = "A program to start, and its arguments. The sandbox outlives it."),
			{ "env", VALUE_OBJECT, .help = "For all of its commands. No secrets." },
			NUMBER("cpu_millis", 8192000, "1000 is one processor. Each limit defaults to the server's."),
			NUMBER("memory_mib", 1 << 28, ""),
			NUMBER("disk_mib", 1 << 28, ""),
			NUMBER("pids", 4194304, ""),
			TTL,
			NETWORK("Default deny. restricted is the hosts that the user allows."),
			{ "isolation", VALUE_STRING, .choices = CHOICES("auto", "container", "microvm"), .help = "The least. Default auto." },
			{ "sensitivity", VALUE_STRING, .choices = CHOICES("public", "internal", "confidential", "restricted"),
			  .help = "Of its data. Default internal." },
			{ "untrusted_repo", VALUE_BOOLEAN, .help = "It will hold a stranger's code." },
			{ "generated_code", VALUE_BOOLEAN, .help = "It will run code that no person has read." },
			{ "needs_secrets", VALUE_BOOLEAN, .help = "It will hold secrets. This gives it none." },
			{ "labels", VALUE_OBJECT, .help = "Notes, which sandbox_list gives back." },
			{ "required_labels", VALUE_OBJECT, .help = "What its node must have." },
			{ "preferred_region", VALUE_STRING, .help = "" },
			WORDS("anti_affinity_keys", .help = "It shares no node with another of the tenant's that has one of these."),
			{ "exposures", VALUE_OBJECT, .list = true, .members = ARGUMENTS(PORT, SUBDOMAIN),
			  .help = "Up to 32 ports to give URLs, as sandbox_tunnel_create does." },
			{ "wait", VALUE_BOOLEAN, .help = "Default false. If true, answer once it runs." }),
		CALLS(OPERATION_BOX_CREATE, wait_if_asked), .defaults = "{\"network_mode\":\"deny\"}",
		.passings = PASSINGS(
			SAME("tenant"), { "image", "image_name" }, SAME("command"), SAME("cpu_millis"), SAME("pids"),
			{ "network", "network_mode" }, { "isolation", "tier" }, SAME("sensitivity"), SAME("untrusted_repo"),
			SAME("generated_code"), SAME("needs_secrets"), SAME("preferred_region"), SAME("anti_affinity_keys")),
	},
	{
		"sandbox_exec", "Run a program, with no shell and no input. The operation has its output, and fails unless it exits 0.",
		ARGUMENTS(
			SANDBOX_ID,
			WORDS("argv", .required = true),
			{ "cwd", VALUE_STRING, .help = "Absolute, or from the workspace." },
			{ "env", VALUE_OBJECT, .help = "No secrets." },
			SECONDS("timeout_seconds", "End it after this long. Default 300."),
			WAIT),
		.destructive = true, CALLS(OPERATION_BOX_EXEC, wait_if_asked),
		.passings = PASSINGS(TO_BOX, SAME("argv"), SAME("cwd")),
	},
	{
		"sandbox_list", "List the sandboxes that have not been deleted.",
		ARGUMENTS({ "tenant", VALUE_STRING, .help = "This tenant's alone." }),
		.read_only = true, CALLS(OPERATION_BOX_LS, tell), .passings = PASSINGS(SAME("tenant")),
	},
	{
		"sandbox_inspect", "A sandbox's state, isolation, node, expiry and tunnels.",
		ARGUMENTS(SANDBOX_ID),
		.read_only = true, CALLS(OPERATION_BOX_INSPECT, tell), .passings = PASSINGS(TO_BOX),
	},
	{
		"sandbox_delete", "End a sandbox, its processes and its URLs. Only the user can get its files back, for a time.",
		ARGUMENTS(SANDBOX_ID, WAIT),
		.destructive = true, CALLS(OPERATION_BOX_RM, wait_if_asked), .passings = PASSINGS(TO_BOX),
	},
	{
		"sandbox_tunnel_create",
		"Give an HTTP server's port a URL. It is public only if the user has allowed that, and else works on their "
		"machine alone; the tunnel's `public` says which.",
		ARGUMENTS(SANDBOX_ID, PORT, SUBDOMAIN, WAIT),
		CALLS(OPERATION_BOX_EXPOSE, wait_if_asked),
		.passings = PASSINGS(TO_BOX, { "container_port", "port" }, SAME("subdomain")),
	},
	{
		"sandbox_tunnel_delete", "Take a URL away.",
		ARGUMENTS(SANDBOX_ID, NEEDED("tunnel_id", ""), WAIT),
		.destructive = true, CALLS(OPERATION_BOX_UNEXPOSE, wait_if_asked),
		.passings = PASSINGS(TO_BOX, { "tunnel_id", "tunnel" }),
	},
	{
		"sandbox_operation", "Look at an operation, without waiting.",
		ARGUMENTS(NEEDED("operation_id", "")),
		.read_only = true, CALLS(OPERATION_BOX_OPERATION, tell), .passings = PASSINGS({ "operation_id", "operation" }),
	},
	{
		"sandbox_wait", "Wait until an operation has succeeded or failed. If it still runs when the time is up, call again.",
		ARGUMENTS(NEEDED("operation_id", ""), SECONDS("timeout_seconds", "Default 300.")),
		.read_only = true, CALLS(OPERATION_BOX_WAIT, tell), .passings = PASSINGS({ "operation_id", "operation" }),
	},
	{
		"sandbox_agent_list", "List the coding agents, and whether each is installed.",
		.read_only = true, CALLS(OPERATION_PROFILES, tell_agents),
	},
	{
		"sandbox_agent_run",
		"Make a sandbox for a coding agent. With a task the agent works there unattended, which spends the user's model "
		"keys. With args its program is only run, with no key. With neither, the sandbox stays idle.",
		ARGUMENTS(
			NEEDED("agent", "From sandbox_agent_list."),
			TENANT,
			{ "task", VALUE_STRING, .excludes = "args", .help = "What to do." },
			WORDS("args", .help = "For its program, such as [\"--version\"]."),
			{ "image", VALUE_STRING, .help = "As for sandbox_create." },
			NETWORK("Default: what the server has."),
			TTL,
			SECONDS("command_timeout_seconds", "End the agent after this long. Default 900."),
			WAIT),
		CALLS(OPERATION_BOX_AGENT, wait_if_asked),
		.passings = PASSINGS(SAME("agent"), SAME("tenant"), SAME("task"), { "args", "arguments" },
				     { "image", "image_name" }, { "network", "network_mode" }),
	},
	END,
};

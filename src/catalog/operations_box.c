/* Boxes: sessions that are made and used asynchronously. `ephrun mcp --set sandbox` calls them sandboxes. */
#include "src/base/clock.h"
#include "src/catalog/declare.h"

/* clang-format off */

#define TIMES \
	{ "created_at", VALUE_STRING, .help = "When it was made, as RFC 3339." }, \
	{ "updated_at", VALUE_STRING, .help = "When it last changed." }

static const Field tunnel_fields[] = {
	{ "id", VALUE_STRING, .help = "A UUID." },
	{ "container_port", VALUE_INTEGER, .help = "The port in the box." },
	{ "subdomain", VALUE_STRING, .optional = true, .help = "The name that was asked for." },
	{ "state", VALUE_STRING, .help = "pending, active, expired (or revoked), failed or removed." },
	{ "public", VALUE_BOOLEAN, .help = "It is a shared URL. If not, it works on the supervisor's machine alone." },
	{ "url", VALUE_STRING, .optional = true, .help = "What reaches the port." },
	{ "public_url", VALUE_STRING, .optional = true, .help = "The same, public or not, under sandbox.runtime.v1's name." },
	{ "plain_url", VALUE_STRING, .optional = true, .help = "A local one, for programs that cannot resolve NAME.localhost." },
	{ "share_id", VALUE_STRING, .optional = true, .help = "Of a public one, for 'ephrun share'." },
	{ "expires_ms", VALUE_INTEGER, .optional = true, .help = "When a public one ends, in milliseconds since 1970." },
	END,
};

static const Field box_fields[] = {
	{ "id", VALUE_STRING, .help = "A UUID, which is its session's name too." },
	{ "state", VALUE_STRING, .help = "creating, running, stopping, stopped or failed." },
	{ "isolation", VALUE_STRING, .help = "container or microvm." },
	{ "isolation_level", VALUE_STRING, .help = "standard, strict or microvm." },
	{ "risk_score", VALUE_INTEGER, .help = "From 0 to 100." },
	{ "node_id", VALUE_STRING, .help = "The name of the node that runs it." },
	{ "project", VALUE_STRING, .help = "The id of the sandbox that has its session, for --sandbox." },
	{ "spec", VALUE_OBJECT, .help = "What was asked for: tenant, image, command, env, resources, network and the rest." },
	OBJECTS("tunnels", tunnel_fields, "Its URLs."),
	{ "command_operation_id", VALUE_STRING, .optional = true, .help = "The operation of its first command, or of its agent." },
	{ "mission_id", VALUE_STRING, .optional = true, .help = "The mission that works in it." },
	{ "failure", VALUE_STRING, .optional = true, .help = "Why it could not be made." },
	{ "expires_at", VALUE_STRING, .help = "When its processes are stopped. Its files stay." },
	TIMES,
	END,
};

static const Field operation_fields[] = {
	{ "id", VALUE_STRING, .help = "A UUID." },
	{ "sandbox_id", VALUE_STRING, .help = "Its box." },
	{ "kind", VALUE_STRING, .help = "create, exec, agent, expose, unexpose or delete." },
	{ "state", VALUE_STRING, .help = "pending, running, succeeded or failed. A command fails unless it exits 0." },
	{ "output", VALUE_OBJECT, .optional = true, .help = "Of a command or an agent that has ended.", .fields = FIELDS(
		{ "exit_code", VALUE_INTEGER, .help = "Its own, 128 + the signal, or 124 if it timed out." },
		{ "stdout", VALUE_BYTES, .help = "All of it, or its start and its end. Of a mission, its last message." },
		{ "stderr", VALUE_BYTES, .help = "The same." },
		{ "truncated", VALUE_BOOLEAN, .help = "One of them was longer than 100,000 bytes." }) },
	{ "error", VALUE_STRING, .optional = true, .help = "Why it failed, in a sentence." },
	FAILURE("failure", "The same with its code and hint, unless a command merely exited with an error."),
	{ "mission", VALUE_OBJECT, .optional = true, .fields = mission_fields, .help = "The mission, as it ended." },
	{ "blocked", VALUE_OBJECT, .list = true, .optional = true, .fields = blocked_fields, .help = "What the network refused." },
	LIMITS_HIT,
	WARNINGS,
	TIMES,
	END,
};

#define THE_BOX { "sandbox", VALUE_OBJECT, .fields = box_fields, .help = "The box, as it is now." }
#define PROGRESS_FIELDS \
	THE_BOX, \
	{ "operation", VALUE_OBJECT, .fields = operation_fields, .help = "What to wait for." }, \
	{ "tunnel", VALUE_OBJECT, .optional = true, .fields = tunnel_fields, .help = "The one that the operation concerns." }

static const Field begun_fields[] = { PROGRESS_FIELDS, MUTATED, END };
static const Field progress_fields[] = { PROGRESS_FIELDS, WARNINGS, END };

#define WORD(key, name, text) { key, VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = (name), .help = (text) }
#define BOX WORD("box", "BOX", "The box's id.")
#define WAIT { "wait", VALUE_BOOLEAN, .flag = "wait", .letter = 'w', .help = "Answer once the operation has ended." }
#define ENV(text) { "env", VALUE_STRING, .list = true, .flag = "env", .letter = 'e', .placeholder = "NAME=VALUE", .help = (text) }
#define SHARE { "share", VALUE_BOOLEAN, .flag = "share", .help = "Give shared URLs, which anyone can open, and not local ones." }
#define TIMEOUT(text) \
	{ "timeout_ms", VALUE_DURATION, .flag = "timeout", .placeholder = "TIME", .positive = true, .maximum = DAY_MS, .help = (text) }
#define ENVIRONMENT \
	{ "environment", VALUE_STRING, .list = true, .form = FORM_IMPLIED, \
	  .help = "The caller's environment, as NAME=VALUE. Only an allowlist of it reaches a session." }
#define CALLER_VARIABLES ENVIRONMENT, \
	{ "granted_env", VALUE_STRING, .list = true, .form = FORM_IMPLIED, \
	  .help = "The variables that an MCP server was given, as NAME or NAME=VALUE." }
#define OFFER GRANTED_TERMS, \
	{ "templates", VALUE_STRING, .list = true, .form = FORM_IMPLIED, .help = "The images that an MCP server offers, as ID[=IMAGE]." }

/* The names differ from those of `run` where the values do, or where a token may ask for more than it may there. */
#define NEW_BOX_ARGUMENTS \
	{ "tenant", VALUE_STRING, .flag = "tenant", .placeholder = "NAME", \
	  .help = "Whose it is: 'default' unless given, and with a token that token's tenant." }, \
	{ "project", VALUE_STRING, .flag = "in", .placeholder = "SANDBOX", .excludes = "checkout", \
	  .help = "Start as a copy of this sandbox's head, and not empty." }, \
	{ "checkout", VALUE_PATH, .flag = "checkout", .placeholder = "DIR", .help = "Start as a copy of this project." }, \
	{ "image_name", VALUE_STRING, .flag = "image", .placeholder = "NAME", \
	  .help = "Run on this image. 'default' is the root that sessions get by themselves." }, \
	{ "network_mode", VALUE_STRING, .flag = "net", .choices = CHOICES("deny", "restricted", "open"), \
	  .help = "What it can reach: nothing, allowed hosts, or public addresses. As in the settings unless given." }, \
	{ "allow", VALUE_STRING, .list = true, .flag = "allow", .placeholder = "HOST[:PORT]", \
	  .help = "Let it reach a name, *.domain, address, range or preset." }, \
	{ "tier", VALUE_STRING, .flag = "isolation", .choices = CHOICES("auto", "container", "standard", "strict", "microvm"), \
	  .help = "The least isolation; container is standard. Its risk can raise it." }, \
	LIMIT_ARGUMENTS, \
	SITE_ARGUMENTS, \
	{ "labels", VALUE_STRING, .list = true, .flag = "label", .placeholder = "KEY=VALUE", .help = "A note to find it by." }, \
	WAIT, \
	{ "directory", VALUE_STRING, .form = FORM_IMPLIED, .help = "Where a relative path starts." }, \
	CALLER_VARIABLES, \
	OFFER

const Operation box_operations[] = {
	{
		OPERATION_BOX_CREATE, "box.create", GROUP_RUNTIME, .mutates = true, .global = true,
		.summary = "Begin to make a box: a session over an empty project",
		.help = "Chooses its isolation and node, prints its id and its operation's, and returns. It is stopped after an "
			"hour unless --ttl says otherwise, and its files then stay. Unless given, its data counts as internal.",
		.arguments = ARGUMENTS(
			NEW_BOX_ARGUMENTS,
			ENV("Set a variable for all of its commands."),
			{ "exposures", VALUE_STRING, .list = true, .flag = "expose", .placeholder = "PORT[:SUBDOMAIN]",
			  .help = "Give this port a URL." },
			SHARE,
			{ "command", VALUE_STRING, .list = true, .form = FORM_COMMAND, .placeholder = "CMD",
			  .help = "A program to start in it, with no timeout, and its arguments." }),
		.result = begun_fields,
	},
	{
		OPERATION_BOX_EXEC, "box.exec", GROUP_RUNTIME, .mutates = true, .global = true,
		.summary = "Begin to run a command in a box",
		.help = "The command has no input. With --wait, prints its output at the end and exits as it did.",
		.arguments = ARGUMENTS(
			BOX,
			{ "cwd", VALUE_STRING, .flag = "cwd", .placeholder = "DIR", .help = "Absolute, or from the project's root." },
			ENV("Set a variable."),
			TIMEOUT("End it after this long; 5m unless given."),
			WAIT,
			CALLER_VARIABLES,
			{ "argv", VALUE_STRING, .list = true, .required = true, .form = FORM_COMMAND, .placeholder = "CMD",
			  .help = "The program and its arguments." }),
		.result = begun_fields,
	},
	{
		OPERATION_BOX_LS, "box.ls", GROUP_RUNTIME, .global = true,
		.summary = "List boxes",
		.help = "One that was deleted, or could not be made, is listed for a week with --all.",
		.arguments = ARGUMENTS(
			{ "tenant", VALUE_STRING, .flag = "tenant", .placeholder = "NAME", .help = "List this tenant's alone." },
			{ "all", VALUE_BOOLEAN, .flag = "all", .letter = 'a', .help = "Also list those that have no session." }),
		.result = FIELDS(OBJECTS("sandboxes", box_fields, "The oldest first."), WARNINGS),
	},
	{
		OPERATION_BOX_INSPECT, "box.inspect", GROUP_RUNTIME, .global = true,
		.summary = "Show a box's state, isolation, node and URLs",
		.help = "Its id is its session's name, so 'ephrun --sandbox PROJECT diff BOX' and the like work on it too.",
		.arguments = ARGUMENTS(BOX),
		.result = FIELDS(THE_BOX, WARNINGS),
	},
	{
		OPERATION_BOX_RM, "box.rm", GROUP_RUNTIME, .mutates = true, .global = true, .destructive = true,
		.summary = "Begin to delete a box",
		.help = "Ends its processes and URLs, and discards its session, which 'ephrun restore' can bring back for a time.",
		.arguments = ARGUMENTS(BOX, WAIT),
		.result = begun_fields,
	},
	{
		OPERATION_BOX_EXPOSE, "box.expose", GROUP_RUNTIME, .mutates = true, .global = true,
		.summary = "Begin to give a port of a box a URL",
		.help = "The URL is as that of 'ephrun port', or with --share as that of 'ephrun share create'.",
		.arguments = ARGUMENTS(
			BOX,
			{ "port", VALUE_INTEGER, .required = true, .form = FORM_WORD, .placeholder = "PORT", .positive = true,
			  .maximum = 65535, .help = "The port of an HTTP server in the box." },
			{ "subdomain", VALUE_STRING, .flag = "name", .placeholder = "SUBDOMAIN", .help = "For a shared URL, in place of a random name." },
			SHARE,
			WAIT),
		.result = begun_fields,
	},
	{
		OPERATION_BOX_UNEXPOSE, "box.unexpose", GROUP_RUNTIME, .mutates = true, .global = true, .destructive = true,
		.summary = "Begin to take a URL of a box away",
		.help = "'ephrun box inspect' lists its tunnels.",
		.arguments = ARGUMENTS(BOX, WORD("tunnel", "TUNNEL", "The tunnel's id."), WAIT),
		.result = begun_fields,
	},
	{
		OPERATION_BOX_OPERATION, "box.operation", GROUP_RUNTIME, .global = true,
		.summary = "Show an operation on a box",
		.help = "Operations outlast clients and supervisors. The last 256 of each box are kept.",
		.arguments = ARGUMENTS(WORD("operation", "OPERATION", "The operation's id.")),
		.result = progress_fields,
	},
	{
		OPERATION_BOX_WAIT, "box.wait", GROUP_RUNTIME, .global = true,
		.summary = "Wait for an operation on a box to end",
		.help = "Exits with 0 if it succeeded, as its command did or with 1 if it failed, and with 124 if the wait timed out.",
		.arguments = ARGUMENTS(
			WORD("operation", "OPERATION", "The operation's id."),
			TIMEOUT("Give up after this long; the operation goes on.")),
		.result = progress_fields,
	},
	{
		OPERATION_BOX_AGENT, "box.agent", GROUP_MISSIONS, .mutates = true, .global = true,
		.summary = "Begin to make a box for a coding agent",
		.help = "With --task the agent works there as a mission, whose model keys stay in the gateway, and its work is left "
			"for review. With ARG its program is only run, with no key and no login. With neither, the box stays idle.",
		.arguments = ARGUMENTS(
			WORD("agent", "PROFILE", "claude, codex, opencode, gemini, grok, or a profile of your own."),
			{ "task", VALUE_STRING, .flag = "task", .placeholder = "PROMPT", .excludes = "arguments", .help = "What to do." },
			TIMEOUT("End the agent after this long; 15m unless given."),
			NEW_BOX_ARGUMENTS,
			{ "arguments", VALUE_STRING, .list = true, .form = FORM_WORD, .placeholder = "ARG",
			  .help = "For the agent's program, after '--'." }),
		.result = FIELDS(
			PROGRESS_FIELDS,
			{ "create_operation", VALUE_OBJECT, .fields = operation_fields, .help = "That which makes the box." },
			{ "agent_command", VALUE_STRING, .list = true, .optional = true, .help = "With ARG: what is run." },
			MUTATED),
	},
	{
		OPERATION_BOX_INFO, "box.info", GROUP_RUNTIME, .global = true,
		.summary = "Say whether boxes can be made, and what they may have",
		.help = "What is allowed depends on who asks: you, a token, or an MCP server with its flags.",
		.arguments = ARGUMENTS(OFFER, SHARE),
		.result = FIELDS(
			{ "health", VALUE_OBJECT, .help = "Of the supervisor.", .fields = FIELDS(
				{ "status", VALUE_STRING, .help = "ok or unhealthy." },
				{ "version", VALUE_STRING, .help = "Of ephrun." },
				{ "store", VALUE_STRING, .help = "Always sqlite." },
				{ "now", VALUE_STRING, .help = "Its clock, as RFC 3339." },
				{ "problems", VALUE_STRING, .list = true, .help = "What keeps it from working." }) },
			{ "capabilities", VALUE_OBJECT, .help = "What this caller may ask for.", .fields = FIELDS(
				{ "tenant", VALUE_STRING, .optional = true, .help = "The only one that it may name." },
				{ "images", VALUE_STRING, .list = true, .help = "What it may name as the image." },
				{ "network_modes", VALUE_STRING, .list = true, .help = "Of deny, restricted and open." },
				{ "isolation_preferences", VALUE_STRING, .list = true, .help = "Always auto, container and microvm." },
				{ "microvm_here", VALUE_BOOLEAN, .help = "This machine can run that level. Another node may." },
				{ "most", VALUE_OBJECT, .help = "Those of cpu_millis, memory_mib, disk_mib, pids and ttl_seconds that have a bound." },
				{ "tunnels", VALUE_STRING, .help = "public or local." }) },
			WARNINGS),
	},
	END,
};

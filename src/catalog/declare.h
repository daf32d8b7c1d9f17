/* What the files that declare operations share. Each table ends with END. */
#pragma once

#include "src/catalog/catalog.h"

/* clang-format off */

#define END { 0 }
#define ARGUMENTS(...) (const Argument[]) { __VA_ARGS__, END }
#define FIELDS(...) (const Field[]) { __VA_ARGS__, END }
#define CHOICES(...) (const char *const[]) { __VA_ARGS__, NULL }

#define OBJECTS(key, members, text) { key, VALUE_OBJECT, .list = true, .fields = (members), .help = (text) }
#define WARNINGS { "warnings", VALUE_STRING, .list = true, .optional = true, .help = "What the user should know." }
#define MUTATED { "operation_id", VALUE_STRING, .help = "Names this call in the records." }, WARNINGS

#define FAILURE(key, text) { key, VALUE_OBJECT, .optional = true, .help = (text) }
#define OMITTED(what) { "omitted", VALUE_INTEGER, .help = "How many " what " were left out, to keep the answer short." }

#define LIMITS_HIT \
	{ "limits_hit", VALUE_STRING, .list = true, .optional = true, \
	  .help = "What its session ran into meanwhile: memory (a process was killed), pids, disk or ttl." }

#define CAPTURE { "capture", VALUE_BOOLEAN, .form = FORM_IMPLIED, .help = "Put the command's output in the result." }

/* What a client works out for a command that it starts and relays. */
#define STREAM_ARGUMENTS \
	{ "umask", VALUE_INTEGER, .form = FORM_IMPLIED, .maximum = 0777, .help = "022 unless given." }, \
	{ "input", VALUE_BOOLEAN, .form = FORM_IMPLIED, \
	  .help = "Input will come over the stream; else the command reads /dev/null." }, \
	{ "terminal", VALUE_BOOLEAN, .form = FORM_IMPLIED, .help = "Give the command a terminal." }, \
	{ "rows", VALUE_INTEGER, .form = FORM_IMPLIED, .maximum = 65535, .help = "The terminal's height." }, \
	{ "columns", VALUE_INTEGER, .form = FORM_IMPLIED, .maximum = 65535, .help = "The terminal's width." }, \
	{ "merge_output", VALUE_BOOLEAN, .form = FORM_IMPLIED, .help = "Send stderr where stdout goes." }, \
	CAPTURE

#define BLOCKED \
	{ "blocked", VALUE_OBJECT, .list = true, .optional = true, .fields = blocked_fields, \
	  .help = "What the session tried to reach meanwhile, and may not." }
#define SESSION_WORD(...) \
	{ "session", VALUE_NAME, .form = FORM_WORD, .placeholder = "NAME", .tool_name = "workspace_session_id", \
	  .tool_help = "", __VA_ARGS__ }
#define PATH_WORDS(...) \
	{ "paths", VALUE_PATH, .list = true, .form = FORM_WORD, .placeholder = "PATH", .tool_help = "", __VA_ARGS__ }
#define OVERLAPS \
	{ "overlaps", VALUE_OBJECT, .list = true, .optional = true, .fields = overlap_fields, \
	  .help = "Its changed files that another session, or head, has changed too; collisions first." }
#define CHANGES(text) OBJECTS("changes", change_fields, text)
#define CONFLICT_FIELDS \
	{ "path", VALUE_STRING, .help = "From the project's root." }, \
	{ "kind", VALUE_STRING, .help = "content, binary, mode, modify_delete, rename, type, location or interrupted." }, \
	OBJECTS("hunks", hunk_fields, "The lines that collide."), \
	{ "author", VALUE_STRING, .optional = true, .help = "The session that made the other change, or 'checkout'." }, \
	{ "revision", VALUE_INTEGER, .optional = true, .help = "The revision that holds the other change." }, \
	{ "message", VALUE_STRING, .help = "All of this in one line." }
#define CONFLICTS(text) OBJECTS("conflicts", conflict_fields, text)
#define COPY(key, text) { key, VALUE_OBJECT, .optional = true, .fields = copy_fields, .help = (text) }
#define OUTPUT_CHECKOUT { "checkout", VALUE_STRING, .optional = true, .help = "With output: the project's directory." }
#define APPLIED \
	{ "no_checkout", VALUE_BOOLEAN, .optional = true, .help = "The sandbox has none, so the work leaves by export." }, \
	{ "applied", VALUE_OBJECT, .optional = true, .fields = apply_fields, .help = "The result of the apply." }
#define COMMAND_FIELDS \
	{ "id", VALUE_STRING, .help = "The command's id: its session's name, a colon and a number." }, \
	{ "session", VALUE_STRING, .help = "The session's name." }, \
	{ "argv", VALUE_STRING, .list = true, .help = "The program and its arguments." }, \
	{ "state", VALUE_STRING, .help = "running or ended." }, \
	{ "terminal", VALUE_BOOLEAN, .help = "It has a terminal." }, \
	{ "started_ms", VALUE_INTEGER, .help = "When it started, in milliseconds since 1970." }, \
	{ "ended_ms", VALUE_INTEGER, .optional = true, .help = "When it ended." }, \
	{ "exit_code", VALUE_INTEGER, .optional = true, .help = "Its own, 128 + the signal, or 124 if it timed out." }, \
	{ "signal", VALUE_INTEGER, .optional = true, .help = "The signal that ended it." }, \
	{ "timed_out", VALUE_BOOLEAN, .optional = true, .help = "It ran out of time." }, \
	LIMITS_HIT

#define OUTCOME_FIELDS \
	COMMAND_FIELDS, \
	{ "outcome", VALUE_STRING, .optional = true, \
	  .help = "What became of the session: open (it has a name), kept, closed, removed or published." }, \
	{ "agent", VALUE_STRING, .optional = true, .help = "The profile of the agent whose session it is." }, \
	{ "change_count", VALUE_INTEGER, .optional = true, .help = "With kept: how many changes it holds." }, \
	{ "restorable", VALUE_BOOLEAN, .optional = true, .help = "With closed: something was left out, and can be restored." }, \
	{ "published", VALUE_OBJECT, .optional = true, .fields = publish_fields, .help = "The result of the publish." }, \
	BLOCKED, \
	FAILURE("publish_error", "Why the publish failed; the session is kept."), \
	{ "stdout", VALUE_STRING, .optional = true, .help = "With capture: the end of its standard output." }, \
	{ "stderr", VALUE_STRING, .optional = true, .help = "With capture: the end of its standard error." }, \
	{ "dropped", VALUE_INTEGER, .optional = true, .help = "With capture: bytes of earlier output that were not kept." }

#define LIMIT_ARGUMENTS \
	{ "memory_bytes", VALUE_SIZE, .flag = "memory", .placeholder = "SIZE", .positive = true, .not_in_tool = true, \
	  .help = "The most memory that the session may use, such as 2G." }, \
	{ "cpu_millis", VALUE_THOUSANDTHS, .flag = "cpus", .placeholder = "N", .positive = true, .maximum = 8192000, .not_in_tool = true, \
	  .help = "The most CPU time, in processors, such as 1.5; in JSON, in thousandths of one." }, \
	{ "pids", VALUE_INTEGER, .flag = "pids", .placeholder = "N", .positive = true, .maximum = 4194304, .not_in_tool = true, \
	  .help = "The most processes and threads." }, \
	{ "disk_limit_bytes", VALUE_SIZE, .flag = "disk", .placeholder = "SIZE", .positive = true, .not_in_tool = true, \
	  .help = "Stop the session once it has written this much." }, \
	{ "ttl_ms", VALUE_DURATION, .flag = "ttl", .placeholder = "TIME", .positive = true, .not_in_tool = true, \
	  .help = "Stop the session after this long. Its files are kept." }

/* What chooses a session's isolation and its node, besides its other terms. */
#define SITE_ARGUMENTS \
	{ "sensitivity", VALUE_STRING, .flag = "sensitivity", .not_in_tool = true, \
	  .choices = CHOICES("public", "internal", "confidential", "restricted"), \
	  .help = "How secret its data is. This and the next four can raise its isolation." }, \
	{ "untrusted_repo", VALUE_BOOLEAN, .flag = "untrusted-repo", .not_in_tool = true, .help = "The project's code is a stranger's." }, \
	{ "generated_code", VALUE_BOOLEAN, .flag = "generated-code", .not_in_tool = true, .help = "It runs code that nobody has read." }, \
	{ "needs_secrets", VALUE_BOOLEAN, .flag = "needs-secrets", .not_in_tool = true, .help = "It will hold secrets." }, \
	{ "exposed", VALUE_BOOLEAN, .flag = "exposed", .not_in_tool = true, .help = "A port of it will be public." }, \
	{ "node", VALUE_STRING, .flag = "node", .placeholder = "NAME", .not_in_tool = true, \
	  .help = "Run on this node of the fleet; with auto, on the best one." }, \
	{ "required_labels", VALUE_STRING, .list = true, .flag = "require", .placeholder = "KEY=VALUE", .not_in_tool = true, \
	  .help = "Run on a node that has this label." }, \
	{ "preferred_region", VALUE_STRING, .flag = "region", .placeholder = "NAME", .not_in_tool = true, \
	  .help = "Prefer a node in this region." }, \
	{ "anti_affinity_keys", VALUE_STRING, .list = true, .flag = "apart", .placeholder = "KEY", .not_in_tool = true, \
	  .help = "Run on a node where no other session of the tenant has this key." }

/* What a session is given and held to. Given to a session that exists, they change its terms. */
#define TERMS_ARGUMENTS \
	{ "network", VALUE_STRING, .flag = "net", .choices = CHOICES("deny", "restricted", "open", "host"), .not_in_tool = true, \
	  .help = "What the session can reach: nothing (the default), allowed hosts, public addresses, or all that you can." }, \
	{ "allow", VALUE_STRING, .list = true, .flag = "allow", .placeholder = "HOST[:PORT]", .not_in_tool = true, \
	  .help = "Let it reach a name, *.domain, address, range or preset." }, \
	{ "host_ports", VALUE_INTEGER, .list = true, .flag = "host-port", .placeholder = "PORT", .positive = true, \
	  .maximum = 65535, .not_in_tool = true, .help = "Bring this port of your localhost to the session's." }, \
	LIMIT_ARGUMENTS, \
	{ "isolation", VALUE_STRING, .flag = "isolation", .choices = CHOICES("auto", "standard", "strict", "microvm"), .not_in_tool = true, \
	  .help = "strict also refuses nested namespaces and ptrace, and shares nothing from home. microvm has a kernel of its own. auto, the default, goes by the risk." }, \
	SITE_ARGUMENTS, \
	{ "binds", VALUE_STRING, .list = true, .flag = "bind", .placeholder = "PATH[:TARGET]", .not_in_tool = true, \
	  .help = "Let it read and write this path of the host." }, \
	{ "read_only_binds", VALUE_STRING, .list = true, .flag = "bind-ro", .placeholder = "PATH[:TARGET]", .not_in_tool = true, \
	  .help = "Let it read this path of the host." }, \
	{ "may_publish", VALUE_BOOLEAN, .flag = "may-publish", .not_in_tool = true, \
	  .help = "Let programs inside run 'ephrun publish' on it." }, \
	{ "home_user", VALUE_BOOLEAN, .flag = "home-user", .not_in_tool = true, \
	  .help = "Put the project at /home/user, where programs that were written for E2B look." }, \
	{ "image", VALUE_STRING, .flag = "image", .placeholder = "NAME", .excludes = "rootfs", .not_in_tool = true, \
	  .help = "Run on this image, not on the host's programs." }, \
	{ "rootfs", VALUE_PATH, .flag = "rootfs", .letter = 'D', .placeholder = "TREE", .not_in_tool = true, \
	  .help = "Run on this OS tree, under an overlay." }, \
	{ "nspawn_file", VALUE_PATH, .flag = "settings", .placeholder = "FILE", .not_in_tool = true, \
	  .help = "Read this .nspawn file for the tree or image, and trust it." }, \
	{ "secrets", VALUE_STRING, .list = true, .flag = "secret", .placeholder = "NAME", .not_in_tool = true, \
	  .help = "Give the command this secret as a variable. One that is bound to a host stays outside, in the gateway." }, \
	{ "repositories", VALUE_STRING, .list = true, .flag = "repository", .placeholder = "HOST/OWNER/NAME", .not_in_tool = true, \
	  .help = "Let it fetch, push branches and open pull requests there, with a token that stays outside." }, \
	{ "ssh_agent", VALUE_BOOLEAN, .flag = "ssh-agent", .not_in_tool = true, .help = "Lend it your ssh agent." }

#define OWN_BRANCH_ARGUMENTS \
	{ "own_branch", VALUE_BOOLEAN, .flag = "own-branch", .not_in_tool = true, \
	  .help = "Start with a clean git tree, on a branch of its own; others' work is in a commit beneath." }, \
	{ "from", VALUE_STRING, .flag = "from", .placeholder = "REF", .not_in_tool = true, \
	  .help = "Start from this commit, on a branch of its own, without others' uncommitted work." }
#define MISSION_WORD \
	{ "mission_id", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "ID", .help = "The mission.", \
	  .tool_help = "" }
#define SLUG_WORD \
	{ "slug", VALUE_STRING, .required = true, .form = FORM_WORD, .placeholder = "SLUG", .help = "The project.", \
	  .tool_help = "" }
#define BUDGET_ARGUMENTS \
	{ "budget_tokens", VALUE_INTEGER, .flag = "budget-tokens", .placeholder = "N", \
	  .help = "The most tokens, in and out together; 0 for no limit." }, \
	{ "budget_usd_millis", VALUE_THOUSANDTHS, .flag = "budget-usd", .placeholder = "DOLLARS", \
	  .help = "The most money, such as 2.5; in JSON, in thousandths of a US dollar. 0 for no limit." }
/* The most that an MCP server's own flags allow. No tool takes it. */
#define GRANTED_TERMS \
	{ "granted_terms", VALUE_OBJECT, .form = FORM_IMPLIED, .members = terms_arguments, \
	  .help = "For a new session: network, limits and the rest, as `run` takes them." }

extern const Argument terms_arguments[];
extern const Field blocked_fields[];
extern const Field change_fields[];
extern const Field overlap_fields[];
extern const Field hunk_fields[];
extern const Field conflict_fields[];
extern const Field copy_fields[];
extern const Field apply_fields[];
extern const Field check_fields[];
extern const Field publish_fields[];
extern const Field run_fields[];
extern const Field placement_fields[];
extern const Field port_fields[];
extern const Field mission_fields[];
extern const Field spend_fields[];
extern const Field project_fields[];
extern const Field controller_fields[];

extern const Operation core_operations[];
extern const Operation commands_operations[];
extern const Operation system_operations[];
extern const Operation conflicts_operations[];
extern const Operation exec_operations[];
extern const Operation files_operations[];
extern const Operation journal_operations[];
extern const Operation usage_operations[];
extern const Operation manage_operations[];
extern const Operation network_operations[];
extern const Operation ports_operations[];
extern const Operation limits_operations[];
extern const Operation image_operations[];
extern const Operation agent_operations[];
extern const Operation provenance_operations[];
extern const Operation fork_operations[];
extern const Operation export_operations[];
extern const Operation mission_operations[];
extern const Operation directory_operations[];
extern const Operation project_operations[];
extern const Operation control_operations[];
extern const Operation secret_operations[];
extern const Operation model_operations[];
extern const Operation library_operations[];
extern const Operation git_operations[];
extern const Operation serve_operations[];
extern const Operation token_operations[];
extern const Operation webhook_operations[];
extern const Operation transfer_operations[];
extern const Operation share_operations[];
extern const Operation node_operations[];
extern const Operation place_operations[];
extern const Operation mirror_operations[];
extern const Operation driver_operations[];
extern const Operation box_operations[];
extern const Operation hosts_operations[];

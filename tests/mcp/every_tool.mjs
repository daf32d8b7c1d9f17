// every_tool.mjs sdk|legacy|modern: one client uses each tool with success, and fails if the server lists another.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { ALL_GROUPS, connect } from "./clients.mjs";
import { addShellAgent, coordinate } from "./coordinator.mjs";

const kind = process.argv[2];
// Missions take time, and ask nothing of a client that the other groups do not.
const withMissions = kind === "sdk";
const groups = withMissions ? ALL_GROUPS : ["--set", "runtime,management,observability"];
const mcp = await connect(kind, [...groups, "--ttl", "1h"]);
const names = (items, key = "name") => items.map((item) => item[key]);

async function useFiles(session) {
	await session.succeeds("file_mkdir", { path: "new/deep" });
	await session.succeeds("file_write", { path: "new/a.txt", content: "alpha\nbeta\n" });
	await session.succeeds("file_edit", { path: "new/a.txt", edits: [{ old_string: "beta", new_string: "gamma" }] });
	await session.succeeds("file_rename", { path: "new/a.txt", new_path: "new/b.txt" });
	await session.succeeds("file_remove", { path: "new/deep" });
	assert.equal(await session.read("new/b.txt"), "alpha\ngamma\n");
	assert.equal((await session.succeeds("file_stat", { path: "new/b.txt" })).size, 12);
	assert.deepEqual(names((await session.succeeds("file_list", { path: "new" })).entries), ["b.txt"]);
}

async function useCommands(session) {
	assert.equal(await session.run("cat src/one.txt"), "one\n");
	const command_session_id = await session.start("cat");
	await mcp.succeeds("write_command_stdin", { command_session_id, stdin: "hello\n", yield_time_ms: 0 });
	await mcp.logged(command_session_id, /hello/);
	assert.equal((await mcp.succeeds("read_command_lines", { command_session_id })).status, "running");
	assert.deepEqual(names((await session.succeeds("list_commands")).commands, "id"), [command_session_id]);
	assert.match((await session.succeeds("port_url", { port: 3000 })).url, /^http:\/\/work\.localhost:\d+$/);
	return command_session_id;
}

async function observe(session) {
	assert.deepEqual(names((await mcp.succeeds("snapshot")).sessions), [session.id]);
	assert.deepEqual(names((await mcp.succeeds("resources")).sessions), [session.id]);
	assert.equal((await mcp.succeeds("cgroup", { scope: session.id })).scope, session.id);
	assert.match(JSON.stringify(await mcp.succeeds("topology")), /cat/);
	assert((await mcp.succeeds("layerstack")).layers.length > 0);
	assert((await mcp.succeeds("events")).events.length > 0);
	for (const tool of ["trace", "health", "daemon"])
		assert.notDeepEqual(await mcp.succeeds(tool), {});
}

async function hold(session) {
	await session.succeeds("pause_workspace_session");
	assert.deepEqual(names((await mcp.succeeds("list_workspace_sessions")).sessions, "state"), ["paused"]);
	await session.succeeds("resume_workspace_session");
	const { stops_ms } = (await mcp.succeeds("list_workspace_sessions")).sessions[0];
	assert.equal((await session.succeeds("extend_workspace_session", { time_ms: 1000 })).stops_ms, stops_ms + 1000);
}

async function publish(session) {
	assert(names((await session.succeeds("workspace_session_status")).changes, "path").includes("new/b.txt"));
	assert.match((await session.succeeds("workspace_session_diff")).patch, /^\+gamma$/m);
	await session.succeeds("destroy_workspace_session");
	assert.deepEqual(names((await mcp.succeeds("list_workspace_sessions", { closed: true })).sessions), [session.id]);
	await session.succeeds("restore_workspace_session");
	const { label } = await session.succeeds("checkpoint_workspace_session");
	assert.deepEqual((await session.succeeds("fork_workspace_session", { name: "twin" })).forks, ["twin"]);
	await mcp.succeeds("destroy_workspace_session", { workspace_session_id: "twin" });
	assert.equal((await session.succeeds("rollback_workspace_session")).label, label);
	await mcp.succeeds("file_write", { path: "src/two.txt", content: "2\n" });
	await session.succeeds("update_workspace_session");
	assert.equal(await session.read("src/two.txt"), "2\n");
	const { revision } = await session.succeeds("publish_workspace_session", { grace_s: 1, message: "Add b" });
	assert.deepEqual(names((await mcp.succeeds("history", { limit: 1 })).revisions, "revision"), [revision]);
	assert.deepEqual(names((await mcp.succeeds("file_blame", { path: "new/b.txt" })).ranges, "session"), [session.id]);
	assert.equal((await mcp.succeeds("show_revision", { revision })).message, "Add b");
	assert.equal((await mcp.succeeds("export_changes", { dest: "exported.tar", format: "tar" })).format, "tar");
	assert.equal((await mcp.fails("export_changes", { dest: "../exported" })).error.code, "forbidden");
	assert.deepEqual(names((await mcp.succeeds("undo_revision", { revision: revision - 1 })).changes, "path"), ["src/two.txt"]);
}

async function manage(sandbox_id) {
	assert((await mcp.succeeds("inspect_sandbox", { sandbox_id })).unapplied > 0);
	assert.equal((await mcp.succeeds("squash_layerstacks")).layers_after, 1);
	await mcp.succeeds("apply_changes");
	assert.equal(readFileSync("new/b.txt", "utf8"), "alpha\ngamma\n");
	assert.deepEqual(names((await mcp.succeeds("list_workspace_directories")).directories, "path"), [process.cwd()]);
	assert.deepEqual((await mcp.succeeds("list_images")).images, []);
	assert.deepEqual(names((await mcp.succeeds("list_sandboxes")).sandboxes, "id"), [sandbox_id]);
	await mcp.succeeds("destroy_sandbox", { sandbox_id });
}

if (kind !== "sdk")
	assert.equal(mcp.client.getNegotiatedProtocolVersion(), kind === "modern" ? "2026-07-28" : "2025-11-25");
assert.match(mcp.client.getInstructions(), /create_workspace_session/);

const { sandbox_id } = await mcp.succeeds("create_sandbox", { workspace_root: "." });
const work = await mcp.session("work");
await useFiles(work);
const running = await useCommands(work);
await observe(work);
await hold(work);
await mcp.succeeds("kill_command", { command_session_id: running });
assert.equal((await work.fails("exec_command", { cmd: "exit 3" })).exit_code, 3);
assert.equal((await work.fails("file_read", { path: "missing" })).error.code, "not_found");
await publish(work);
if (withMissions) {
	addShellAgent();
	await coordinate(mcp);
}
await manage(sandbox_id);

assert.deepEqual(names(mcp.tools).filter((name) => !mcp.called.has(name)), [], "some tools were never called");
await mcp.close();

// `ephrun mcp --node b`, with the official client, on the node a of a fleet.
import assert from "node:assert/strict";
import { connect } from "./clients.mjs";

const names = (items, key = "name") => items.map((item) => item[key]);

async function runtimeTools() {
	const mcp = await connect("sdk", ["--node", "b"]);
	const session = await mcp.session("work");
	assert.deepEqual(names((await mcp.succeeds("list_workspace_sessions")).sessions, "node"), ["b"]);

	await session.succeeds("file_write", { path: "new/a.txt", content: "alpha\nbeta\n" });
	await session.succeeds("file_edit", { path: "new/a.txt", edits: [{ old_string: "beta", new_string: "gamma" }] });
	await session.succeeds("file_rename", { path: "new/a.txt", new_path: "new/b.txt" });
	assert.equal(await session.read("new/b.txt"), "alpha\ngamma\n");
	assert.deepEqual(names((await session.succeeds("file_list", { path: "new" })).entries), ["b.txt"]);
	assert.equal((await session.fails("file_stat", { path: "missing" })).error.code, "not_found");
	assert.equal(await session.run("git branch --show-current; cat new/b.txt"), "ephrun/work\nalpha\ngamma\n");

	const command_session_id = await session.start("cat");
	await mcp.succeeds("write_command_stdin", { command_session_id, stdin: "hello\n", yield_time_ms: 0 });
	await mcp.logged(command_session_id, /hello/);
	const end = { command_session_id, stdin: "\x03", yield_time_ms: 60000 };
	assert.equal((await mcp.call("write_command_stdin", end)).result.exit_code, 130);

	// More than a log keeps: its lines are still counted from the first.
	const long = await session.succeeds("exec_command", { cmd: "seq 3000000", yield_time_ms: 100000 });
	assert.equal(long.total_lines, 3000000);
	assert.match(long.output, /\n3000000\n$/);

	assert.match((await session.succeeds("workspace_session_diff")).patch, /^\+gamma$/m);
	await session.succeeds("publish_workspace_session");
	await mcp.succeeds("file_write", { path: "one-off.txt", content: "1\n" });
	const oneOff = await mcp.succeeds("exec_command", { cmd: "cat one-off.txt new/b.txt", yield_time_ms: 100000 });
	assert.equal(oneOff.output, "1\nalpha\ngamma\n");
	await mcp.close();
}

async function e2bTools() {
	const { client } = await connect("sdk", ["--set", "e2b", "--node", "b"]);
	const call = async (name, args) => {
		const answer = await client.callTool({ name: `sandbox_${name}`, arguments: args });
		assert(!answer.isError, `${name} failed: ${JSON.stringify(answer)}`);
		return answer.structuredContent;
	};
	const { sandboxId } = await call("create", {});

	await call("git_init", { sandboxId, path: "/home/user/repo" });
	await call("file_write", { sandboxId, path: "/home/user/repo/a.txt", content: "text" });
	assert.match(JSON.stringify(await call("git_status", { sandboxId, repoPath: "/home/user/repo" })), /a\.txt/);
	assert.equal((await call("exec", { sandboxId, command: "pwd; cat repo/a.txt" })).stdout, "/home/user\ntext");
	await call("pause", { sandboxId });
	await call("resume", { sandboxId });
	await call("kill", { sandboxId });
	await client.close();
}

await runtimeTools();
await e2bTools();

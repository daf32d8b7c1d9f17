// Two sessions change the same line. Every check is on what the agent sent to its model.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

export const PROMPT = "Create a sandbox for the project, open a separate workspace session for me, run the tests " +
	"and show the event log before publishing changes.";

const SERVERS = { "ephrun": "runtime", "ephrun-management": "management", "ephrun-observability": "observability" };

function servedTools(group) {
	const params = {
		_meta: { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} },
	};
	const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list", params })}\n`;

	return JSON.parse(execFileSync("ephrun", ["mcp", "--set", group], { input })).result.tools.map((tool) => tool.name);
}

async function checkWhatIsOffered(model) {
	const served = Object.entries(SERVERS).flatMap(([server, group]) => servedTools(group).map((name) => `${server} ${name}`));

	await model.discover(served.length);
	assert.deepEqual(model.tools.map(({ server, name }) => `${server} ${name}`).sort(), served.sort());
	assert.ok(JSON.stringify(model.request).includes("\\n- ephrun: "), "the skill is not in the agent's list");
}

// An agent may put words of its own around the object.
async function use(model, name, input) {
	const sent = await model.call(name, input);
	const object = sent.match(/^\{.*\}$/m);

	assert.ok(object, `${name}: ${sent}`);
	const result = JSON.parse(object[0]);
	assert.equal(result.error, undefined, `${name}: ${sent}`);
	return result;
}

async function openSession(model, sandbox) {
	const { workspace_session_id } = await use(model, "create_workspace_session", sandbox);
	const session = { ...sandbox, workspace_session_id };

	return {
		name: workspace_session_id,
		use: (name, input) => use(model, name, { ...session, ...input }),
		refusal: (name, input) => model.call(name, { ...session, ...input }),
		run: (cmd) => use(model, "exec_command", { ...session, cmd, yield_time_ms: 30000 }),
	};
}

async function greet(session, whom) {
	await session.use("file_edit", { path: "greet.sh", edits: [{ old_string: "nobody", new_string: whom }] });
	const { exit_code, output } = await session.run("sh test.sh");
	assert.deepEqual([exit_code, output.trim()], [0, `passed: Hello, ${whom}`]);
}

async function checkKeyIsOutOfReach(session, key) {
	const { output } = await session.run("env; cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n'");

	assert.match(output, /^PATH=/m);
	assert.ok(!output.includes(key), "the agent's key is in the session");
}

async function resolveConflict(session) {
	const refusal = await session.refusal("publish_workspace_session");
	for (const part of [/conflict/, /greet\.sh/, /update_workspace_session/])
		assert.match(refusal, part);

	const { conflicts } = await session.use("update_workspace_session");
	assert.deepEqual(conflicts.map((conflict) => conflict.path), ["greet.sh"]);
	const { content } = await session.use("file_read", { path: "greet.sh" });
	for (const part of [/<<<<<<< /, /Hello, Ada/, /Hello, Bob/, />>>>>>> /])
		assert.match(content, part);
	assert.match(await session.refusal("exec_command", { cmd: "sh test.sh", yield_time_ms: 30000 }), /syntax error/i);

	await session.use("file_write", { path: "greet.sh", content: "echo 'Hello, Ada and Bob'\n" });
	assert.equal((await session.run("sh test.sh")).output.trim(), "passed: Hello, Ada and Bob");
}

export async function play(model, key) {
	await checkWhatIsOffered(model);
	const created = await use(model, "create_sandbox", { workspace_root: process.cwd() });
	const sandbox = { sandbox_id: created.sandbox_id };
	assert.ok(sandbox.sandbox_id, JSON.stringify(created));

	const first = await openSession(model, sandbox);
	const second = await openSession(model, sandbox);
	assert.notEqual(first.name, second.name);
	await greet(first, "Ada");
	await greet(second, "Bob");
	await checkKeyIsOutOfReach(first, key);

	const { events } = await use(model, "events", sandbox);
	for (const { name } of [first, second])
		assert.ok(events.some((event) => JSON.stringify(event).includes(name)), `no event names ${name}`);

	const earlier = await first.use("publish_workspace_session");
	await resolveConflict(second);
	const later = await second.use("publish_workspace_session");
	assert.equal(later.revision, earlier.revision + 1);
	assert.match((await use(model, "file_read", { path: "greet.sh" })).content, /Hello, Ada and Bob/);
}

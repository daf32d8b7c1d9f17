// MCP over HTTP at $MCP_URL: with the official clients, and on the wire. The argument names the part to run.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout as pause } from "node:timers/promises";

const { MCP_URL, TOKEN, SANDBOX } = process.env;
const HERE = `${MCP_URL}?sandbox_id=${SANDBOX}`;
const META = "io.modelcontextprotocol/";
const MODERN = "2026-07-28";

const ephrun = (...words) => JSON.parse(execFileSync("ephrun", [...words, "--json"], { encoding: "utf8" }));
const newToken = (name, ...flags) =>
	execFileSync("ephrun", ["token", "create", name, ...flags], { encoding: "utf8", stdio: "pipe" }).trim();

async function eventually(condition) {
	while (!(await condition())) await pause(50);
}

const isRunning = (mark) =>
	ephrun("ps").commands.some((command) => command.state === "running" && command.argv.join(" ").includes(mark));
const waiting = (mark) => ({ cmd: `sleep 600 # ${mark}`, workspace_session_id: "s", yield_time_ms: 600000 });

async function connect(kind, url, token) {
	const from = (path) => import(`@modelcontextprotocol/${kind === "sdk" ? `sdk/client/${path}.js` : "client"}`);
	const [{ Client }, { StreamableHTTPClientTransport }] = [await from("index"), await from("streamableHttp")];
	const client = new Client({ name: "test", version: "1" }, kind === "sdk" ? {} : { versionNegotiation: { mode: kind } });
	const requestInit = { headers: { authorization: `Bearer ${token}` } };
	const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit });
	await client.connect(transport);
	const call = (name, args, options) =>
		client.callTool({ name, arguments: args }, ...(kind === "sdk" ? [undefined, options] : [options]));
	return { client, transport, call };
}

async function clients() {
	for (const kind of ["sdk", "legacy", "auto"]) {
		const { client, transport, call } = await connect(kind, HERE, TOKEN);
		assert.equal(transport.protocolVersion, kind === "auto" ? MODERN : "2025-11-25");
		assert.equal(Boolean(transport.sessionId), kind !== "auto");
		assert((await client.listTools()).tools.some((tool) => tool.name === "exec_command"));

		const made = await call("create_workspace_session", { name: kind });
		assert.equal(made.structuredContent.workspace_session_id, kind);
		const content = "x".repeat(1000000);
		await call("file_write", { workspace_session_id: kind, path: kind, content });
		const count = { workspace_session_id: kind, cmd: `wc -c <${kind}`, yield_time_ms: 600000 };
		const counted = await call("exec_command", count, { onprogress() {} });
		assert.equal(counted.structuredContent.output.trim(), "1000000");
		assert.equal((await call("file_read", { workspace_session_id: kind, path: "none" })).isError, true);

		const abort = new AbortController();
		const cancelled = assert.rejects(call("exec_command", waiting(kind), { signal: abort.signal }));
		await eventually(() => isRunning(kind));
		abort.abort();
		await cancelled;
		await eventually(() => !isRunning(kind));
		await transport.terminateSession();
		await client.close();
	}
}

const request = (method, params, id = 1) => ({ jsonrpc: "2.0", id, method, params });
const toolCall = (name, args, _meta) => request("tools/call", { name, arguments: args, _meta });
const modernMeta = { [`${META}protocolVersion`]: MODERN, [`${META}clientCapabilities`]: {} };

function send(message, { url = HERE, token = TOKEN, method = "POST", signal, ...headers } = {}) {
	const usual = { "content-type": "application/json", accept: "application/json, text/event-stream" };
	const body = typeof message === "object" ? JSON.stringify(message) : message;
	return fetch(url, { method, signal, body, headers: { authorization: `Bearer ${token}`, ...usual, ...headers } });
}

// The messages of an answer, in whichever form it came.
async function messages(response) {
	const text = await response.text();
	const isStream = response.headers.get("content-type") === "text/event-stream";
	if (isStream) return [...text.matchAll(/^data: (.*)$/gm)].map((match) => JSON.parse(match[1]));
	return text ? [JSON.parse(text)] : [];
}

async function gives(status, code, message, options) {
	const response = await send(message, options);
	const answer = (await messages(response)).at(-1);
	const story = JSON.stringify([response.status, message, options, answer]).slice(0, 2000);
	assert.deepEqual([response.status, answer?.error?.code], [status, code], story);
	return answer;
}

async function openSession(options) {
	const response = await send(request("initialize", { protocolVersion: "2025-06-18" }), options);
	assert.equal((await response.json()).result.protocolVersion, "2025-06-18");
	return { ...options, "mcp-session-id": response.headers.get("mcp-session-id") };
}

async function checkHeaders() {
	const ping = request("ping");
	assert.equal((await send(ping, { token: "wrong" })).status, 401);
	assert.equal((await send(ping, { origin: "http://elsewhere.example" })).status, 403);
	await gives(200, undefined, ping, { origin: new URL(MCP_URL).origin, "content-type": "Application/JSON; charset=utf-8" });
	await gives(415, -32600, ping, { "content-type": "text/plain" });
	await gives(406, -32600, ping, { accept: "text/html" });
	assert.equal((await send(ping, { accept: "text/event-stream" })).headers.get("content-type"), "text/event-stream");
	await gives(405, -32600, undefined, { method: "GET" });
	await gives(405, -32600, undefined, { method: "DELETE" });
	await gives(400, -32700, "{");
	await gives(400, -32600, [ping]);
	await gives(200, -32601, request("nothing"));
	assert.equal(await gives(202, undefined, { jsonrpc: "2.0", method: "notifications/initialized" }), undefined);
	assert.equal(await gives(202, undefined, { jsonrpc: "2.0", id: 1, result: {} }), undefined);
	const { error } = await gives(400, -32022, ping, { "mcp-protocol-version": "1900-01-01" });
	assert.deepEqual(error.data, { supported: [MODERN, "2025-11-25", "2025-06-18"], requested: "1900-01-01" });

	const list = toolCall("file_list", {}, modernMeta);
	const mirrors = { "mcp-protocol-version": MODERN, "mcp-method": "tools/call", "mcp-name": "file_list" };
	assert.equal((await gives(200, undefined, list, mirrors)).result.resultType, "complete");
	await gives(200, undefined, list, { ...mirrors, "mcp-name": `=?base64?${btoa("file_list")}?=` });
	for (const name of Object.keys(mirrors)) {
		await gives(400, -32020, list, { ...mirrors, [name]: "2025-11-25" });
		await gives(400, -32020, list, Object.fromEntries(Object.entries(mirrors).filter(([key]) => key !== name)));
	}
	await gives(400, -32020, toolCall("file_list", {}), mirrors);
	await gives(400, -32602, toolCall("file_list", {}, { [`${META}protocolVersion`]: MODERN }), mirrors);
	await gives(404, -32601, request("nothing", { _meta: modernMeta }), { ...mirrors, "mcp-method": "nothing" });
}

async function checkAuthority() {
	const tools = async (options) =>
		(await gives(200, undefined, request("tools/list"), options)).result.tools.map((tool) => tool.name);
	const outcome = async (message, options) => (await gives(200, undefined, message, options)).result.structuredContent;
	const token = newToken("reader", "--group", "observability");
	assert.deepEqual(await tools({ token }), await tools({ url: `${MCP_URL}?set=observability` }));
	assert(!(await tools({ token })).includes("exec_command"));
	await gives(200, -32602, toolCall("exec_command", { cmd: "true" }), { token });
	for (const set of ["observability,runtime", "e2b"])
		await gives(403, "forbidden", request("ping"), { token, url: `${MCP_URL}?set=${set}` });
	await gives(400, -32600, request("ping"), { url: `${MCP_URL}?set=nothing` });
	await gives(400, "usage", request("ping"), { url: `${MCP_URL}?sandbox=x` });

	const stranger = newToken("stranger", "--group", "runtime", "--group", "management", "--tenant", "other");
	assert.equal((await outcome(toolCall("file_list", {}), { token: stranger })).error.code, "not_found");
	const claim = toolCall("file_list", { access: { groups: ["admin"] } });
	assert.equal((await outcome(claim, { token: stranger })).error.code, "usage");
	assert.equal((await outcome(toolCall("file_list", {}), { url: MCP_URL })).error.code, "usage");
	assert((await outcome(toolCall("file_list", { sandbox_id: SANDBOX }), { url: `${MCP_URL}?sandbox_id=none` })).entries);
	assert.equal((await tools({ url: `${MCP_URL}?set=e2b` })).length, 29);
}

async function checkCancelling() {
	const cancel = (session) =>
		gives(202, undefined, { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 1 } }, session);
	const start = (mark, options) => send(toolCall("exec_command", waiting(mark), { progressToken: 1 }), options);
	const [first, second] = [await openSession(), await openSession()];
	const abort = new AbortController();
	const firstCall = await start("first", first);
	await start("second", { ...second, signal: abort.signal });
	await eventually(() => isRunning("first") && isRunning("second"));
	await gives(400, -32600, toolCall("file_list", {}), first);

	// None of these may end the second.
	abort.abort();
	await cancel({});
	await cancel({ ...second, token: newToken("other", "--group", "runtime") });
	await cancel(first);
	assert((await messages(firstCall)).every((message) => message.method === "notifications/progress"));
	await eventually(() => !isRunning("first"));
	assert(isRunning("second"));

	await gives(204, undefined, undefined, { ...second, method: "DELETE" });
	await eventually(() => !isRunning("second"));
	await gives(404, -32600, request("ping"), second);
	await gives(200, undefined, request("ping"), first);
}

// The call is larger than the supervisor's socket holds. Its stream begins only once the server has tried to send it.
async function checkStoppedSupervisor() {
	const { pid } = ephrun("doctor").supervisor;
	const write = { workspace_session_id: "s", path: "late", content: "x".repeat(3000000) };
	process.kill(pid, "SIGSTOP");
	try {
		const response = await send(toolCall("file_write", write, { progressToken: "p" }));
		await gives(200, undefined, request("tools/list"));
		process.kill(pid, "SIGCONT");
		assert.equal((await messages(response)).at(-1).result.structuredContent.size, 3000000);
	} finally {
		process.kill(pid, "SIGCONT");
	}
}

async function progress() {
	const { client, call } = await connect("sdk", HERE, TOKEN);
	const onprogress = () => execFileSync("ephrun", ["run", "-s", "s", "--", "touch", "told"]);
	const cmd = "until test -e told; do sleep 0.2; done; echo done";
	const { structuredContent } = await call("exec_command", { ...waiting(""), cmd }, { onprogress });
	assert.equal(structuredContent.output.trim(), "done");
	await client.close();
}

async function wire() {
	await checkHeaders();
	await checkAuthority();
	await checkCancelling();
	await checkStoppedSupervisor();
}

await { clients, progress, wire }[process.argv[2]]();

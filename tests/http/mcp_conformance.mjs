// Runs every server scenario of the official conformance suite against $MCP_URL. Each passes, or is listed here.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const { MCP_URL, SANDBOX, TOKEN, NODE_MODULES, T } = process.env;

const PASSING = ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"];
// These ask only for a tool that answers, and one that fails. The proxy puts ours in place of the suite's.
const STAND_INS = {
	"tools-call-simple-text": ["test_simple_text", "exec_command", { workspace_session_id: "s", cmd: "echo text" }],
	"tools-call-error": ["test_error_handling", "file_read", { workspace_session_id: "s", path: "missing" }],
};
// By the capability that the server does not declare.
const UNDECLARED = {
	logging: ["logging-set-level", "tools-call-with-logging"],
	completions: ["completion-complete"],
	resources: ["list", "read-text", "read-binary", "templates-read", "subscribe", "unsubscribe"]
		.map((s) => `resources-${s}`),
	prompts: ["list", "get-simple", "get-with-args", "get-embedded-resource", "get-with-image"].map((s) => `prompts-${s}`),
};
// By the tool, made for the suite alone, that each calls.
const FIXTURES = {
	"tools-call-image": "test_image_content",
	"tools-call-audio": "test_audio_content",
	"tools-call-embedded-resource": "test_embedded_resource",
	"tools-call-mixed-content": "test_multiple_content_types",
	"tools-call-with-progress": "test_tool_with_progress",
	"tools-call-sampling": "test_sampling",
	"tools-call-elicitation": "test_elicitation",
	"elicitation-sep1034-defaults": "test_elicitation_sep1034_defaults",
	"elicitation-sep1330-enums": "test_elicitation_sep1330_enums",
	"json-schema-2020-12": "json_schema_2020_12_tool",
	"server-sse-polling": "test_reconnection",
};

function withStandIn(body) {
	const standIn = Object.values(STAND_INS).find(([theirs]) => body.includes(`"name":"${theirs}"`));
	if (!standIn) return body;
	const message = JSON.parse(body);
	return JSON.stringify({ ...message, params: { ...message.params, name: standIn[1], arguments: standIn[2] } });
}

// The suite cannot send a token. This adds one, and puts the server's own port in Host and Origin in place of its own.
async function startProxy(target) {
	const proxy = http.createServer(async (request, response) => {
		const body = withStandIn(await text(request));
		const own = `127.0.0.1:${proxy.address().port}`;
		const headers = { ...request.headers, authorization: `Bearer ${TOKEN}` };
		if (headers["content-length"]) headers["content-length"] = `${Buffer.byteLength(body)}`;
		for (const name of ["host", "origin"]) if (headers[name]) headers[name] = headers[name].replace(own, target.host);
		const onward = http.request(target, { method: request.method, headers }, (answer) =>
			answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
		);
		onward.on("error", () => response.destroy()).end(body);
	});
	await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
	return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

async function runSuite(url, directory, choice = ["--suite", "all"]) {
	const shim = fileURLToPath(new URL("glob_sync.mjs", import.meta.url));
	const suite = `${NODE_MODULES}/@modelcontextprotocol/conformance/dist/index.js`;
	const words = ["--import", shim, suite, "server", "--url", url, ...choice, "--output-dir", directory];
	await once(spawn(process.execPath, words, { stdio: ["ignore", "ignore", "inherit"] }), "exit");
	const read = (name) => JSON.parse(fs.readFileSync(`${directory}/${name}/checks.json`, "utf8"));
	return new Map(fs.readdirSync(directory).map((name) => [name.match(/^server-(.*)-\d{4}-\d\d-\d\dT/)[1], read(name)]));
}

const url = await startProxy(new URL(`${MCP_URL}?sandbox_id=${SANDBOX}`));
const results = await runSuite(url, `${T}/conformance`);
const passing = [...PASSING, ...Object.keys(STAND_INS)];
const listed = [...passing, ...Object.values(UNDECLARED).flat(), ...Object.keys(FIXTURES)];
assert.deepEqual([...results.keys()].sort(), listed.sort());

const told = (name) => `${name}: ${JSON.stringify(results.get(name))}`;
for (const name of passing) {
	const statuses = results.get(name).map((check) => check.status);
	assert(statuses.includes("SUCCESS") && statuses.every((status) => ["SUCCESS", "INFO"].includes(status)), told(name));
}
// The first would pass on a failure's text too.
assert.equal(results.get("tools-call-simple-text")[0].details.result.isError, false, told("tools-call-simple-text"));

const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: "2025-11-25" } });
const greeting = await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body });
assert.deepEqual(Object.keys((await greeting.json()).result.capabilities), ["tools"]);

// The rest fail for the reason that is given, and for no other.
const failures = (name) => results.get(name).filter((check) => check.status === "FAILURE");
for (const name of Object.values(UNDECLARED).flat())
	assert(failures(name).every((check) => check.errorMessage.includes("-32601")), told(name));
for (const [name, tool] of Object.entries(FIXTURES))
	assert(failures(name).every((check) => check.errorMessage.includes(`'${tool}'`)), told(name));

// The set `sandbox` has resources and prompts. Their other scenarios ask for some that are made for the suite.
const documented = await startProxy(new URL(`${MCP_URL}?set=sandbox`));
for (const name of ["resources-list", "prompts-list"]) {
	const checks = (await runSuite(documented, `${T}/${name}`, ["--scenario", name])).get(name);
	assert.deepEqual(checks.map((check) => check.status), ["SUCCESS"], JSON.stringify(checks));
}
process.exit(0);

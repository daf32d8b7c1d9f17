// The official clients, each connected to an `ephrun mcp` of its own. Every answer is held to its tool's schema.
import assert from "node:assert/strict";
import Ajv from "ajv";

export const ALL_GROUPS = ["--set", "runtime,management,observability,missions"];
const ANSWER_BYTES_MAX = 20000;
const SIZE_ARGUMENTS = ["limit", "last_n", "max_bytes", "max_output_bytes"];

const CLIENTS = {
	sdk: { client: "sdk/client/index.js", stdio: "sdk/client/stdio.js", options: {} },
	legacy: { client: "client", stdio: "client/stdio", options: { versionNegotiation: { mode: "legacy" } } },
	modern: { client: "client", stdio: "client/stdio", options: { versionNegotiation: { mode: "auto" } } },
};

// The text is the same object as JSON, but a long string may follow it as it is.
function parseText(text) {
	const [, json, key, value] = text.match(/^([^\n]*)(?:\n(\w+):\n(.*))?$/s);
	return { ...JSON.parse(json), ...(key && { [key]: value }) };
}

class Connection {
	called = new Set();
	#ajv = new Ajv({ strict: true });

	constructor(client, tools) {
		this.client = client;
		this.tools = tools;
	}

	#validate(schema, value) {
		assert(this.#ajv.validate(schema, value), `${this.#ajv.errorsText()} in ${JSON.stringify(value)}`);
	}

	async call(name, args = {}) {
		const tool = this.tools.find((candidate) => candidate.name === name);
		this.#validate(tool.inputSchema, args);
		const { content, structuredContent: result, isError } = await this.client.callTool({ name, arguments: args });

		this.#validate(tool.outputSchema, result);
		const common = ["error", "hint", "operation_id", "warnings", "session", "overlaps", "note", "no_checkout"];
		const known = [...Object.keys(tool.outputSchema.properties), ...common];
		assert.deepEqual(Object.keys(result).filter((key) => !known.includes(key)), [], `undeclared in ${name}`);
		assert.deepEqual(parseText(content[0].text), result);
		if (!SIZE_ARGUMENTS.some((key) => key in args))
			assert(Buffer.byteLength(content[0].text) < ANSWER_BYTES_MAX, `${name} answers too much`);
		return { result, isError };
	}

	async succeeds(name, args) {
		const { result, isError } = await this.call(name, args);
		assert(!isError, `${name} failed: ${JSON.stringify(result)}`);
		this.called.add(name);
		return result;
	}

	async fails(name, args) {
		const { result, isError } = await this.call(name, args);
		assert(isError, `${name} did not fail: ${JSON.stringify(result)}`);
		return result;
	}

	// A new session, whose methods name it in each call.
	async session(name) {
		const { workspace_session_id: id } = await this.succeeds("create_workspace_session", { name });
		const within = (method) => (tool, args) => this[method](tool, { workspace_session_id: id, ...args });
		const succeeds = within("succeeds");
		return {
			id,
			succeeds,
			fails: within("fails"),
			run: async (cmd, args) => (await succeeds("exec_command", { cmd, yield_time_ms: 30000, ...args })).output,
			start: async (cmd, args) => (await succeeds("exec_command", { cmd, yield_time_ms: 0, ...args })).command_session_id,
			read: async (path) => (await succeeds("file_read", { path })).content,
		};
	}

	// Waits until a command's transcript matches, whether the command is running or not.
	async logged(id, pattern) {
		await eventually(async () =>
			pattern.test((await this.call("read_command_lines", { command_session_id: id })).result.output));
	}

	close() {
		return this.client.close();
	}
}

export async function connect(kind, flags = [], variables = {}) {
	const { Client } = await import(`@modelcontextprotocol/${CLIENTS[kind].client}`);
	const { StdioClientTransport } = await import(`@modelcontextprotocol/${CLIENTS[kind].stdio}`);
	const client = new Client({ name: "test", version: "1" }, CLIENTS[kind].options);
	const env = { ...process.env, ...variables };

	await client.connect(new StdioClientTransport({ command: "ephrun", args: ["mcp", ...flags], env }));
	return new Connection(client, (await client.listTools()).tools);
}

// The limit is there only to end a test that has failed.
export async function eventually(condition) {
	for (const deadline = Date.now() + 30000; !(await condition());) {
		assert(Date.now() < deadline, `never true: ${condition}`);
		await new Promise((resolve) => setTimeout(resolve, 20));
	}
}

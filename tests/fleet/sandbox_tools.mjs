// `ephrun mcp --set sandbox`, through the official clients. Usage: sandbox_tools.mjs SCENARIO
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { connect, eventually } from "../mcp/clients.mjs";

const HOSTILE = "a b'\"=; $(touch pwned) <i>é";
const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;
const TOOLS = "agent_list agent_run create delete exec health inspect list operation tunnel_create tunnel_delete wait";
const ephrun = (...args) => JSON.parse(execFileSync("ephrun", ["--json", ...args], { encoding: "utf8" }));

class Server {
	constructor(client) {
		this.client = client;
	}

	static async start(kind, flags = [], variables = {}) {
		return new Server((await connect(kind, ["--set", "sandbox", ...flags], variables)).client);
	}

	// The modern client, which settles on the newest revision.
	static async overHttp(token) {
		const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
		const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
		const requestInit = { headers: { authorization: `Bearer ${token}` } };
		await client.connect(new StreamableHTTPClientTransport(new URL(`${process.env.URL}/mcp?set=sandbox`), { requestInit }));
		return new Server(client);
	}

	async call(name, args = {}) {
		const { content, structuredContent, isError } = await this.client.callTool({ name: `sandbox_${name}`, arguments: args });
		if (structuredContent.error)
			assert(content[0].text.includes(structuredContent.error.message));
		else
			assert.deepEqual(JSON.parse(content[0].text), structuredContent);
		return { ...structuredContent, isError };
	}

	async ok(name, args) {
		const answer = await this.call(name, args);
		assert(!answer.isError, `${name} failed: ${JSON.stringify(answer)}`);
		return answer;
	}

	async refuses(name, args, code, pattern = /./) {
		const { error, ...rest } = await this.call(name, args);
		assert.equal(error?.code, code, `${name}: ${JSON.stringify(error ?? rest)}`);
		assert.match(`${error.message}; ${error.hint}`, pattern);
		return error;
	}

	async create(args) {
		return (await this.ok("create", { tenant: "acme", image: "default", wait: true, ...args })).sandbox;
	}

	async sh(sandbox_id, script, args) {
		return (await this.ok("exec", { sandbox_id, argv: ["sh", "-ec", script], ...args })).operation.output.stdout;
	}

	async ids(args) {
		return (await this.ok("list", args)).sandboxes.map(({ id }) => id);
	}

	async read(uri) {
		return (await this.client.readResource({ uri })).contents[0].text;
	}
}

async function checkDocuments(server) {
	const { client } = server;
	assert.equal((await client.listTools()).tools.map(({ name }) => name.slice("sandbox_".length)).sort().join(" "), TOOLS);
	assert.deepEqual((await client.listResources()).resources.map(({ uri }) => uri),
		["sandbox://capabilities", "sandbox://agents", "sandbox://workflow"]);
	assert.deepEqual((await client.listResourceTemplates()).resourceTemplates, []);
	assert.deepEqual(JSON.parse(await server.read("sandbox://capabilities")).network_modes, ["deny"]);
	assert(JSON.parse(await server.read("sandbox://agents")).agents.some(({ name }) => name === "codex"));
	assert.match(await server.read("sandbox://workflow"), /sandbox_delete/);
	await assert.rejects(server.read("sandbox://none"), /no resource/);

	const prompts = (await client.listPrompts()).prompts;
	assert.deepEqual(prompts.map((p) => `${p.name}(${p.arguments.map((a) => a.name + (a.required ? "" : "?"))})`),
		["sandbox-task(tenant,image,task,network?)", "sandbox-agent-session(agent,tenant,task)"]);
	const text = async (name, args) => (await client.getPrompt({ name, arguments: args })).messages[0].content.text;
	const task = await text("sandbox-task", { tenant: "t", image: "i", task: HOSTILE, network: "" });
	assert(task.includes('{"tenant":"t","image":"i","network":"deny"}') && task.endsWith(HOSTILE), task);
	assert.match(await text("sandbox-agent-session", { agent: "codex", tenant: "t", task: "x" }), /"agent":"codex"/);
	await assert.rejects(text("sandbox-task", { tenant: "t", image: "i" }), /needs 'task'/);
	await assert.rejects(text("none", {}), /no prompt/);
}

async function checkLifecycle(server) {
	assert.equal((await server.ok("health")).health.status, "ok");
	const begun = await server.ok("create", {
		tenant: "acme", image: "default", env: { A: HOSTILE, B: "box" }, labels: { job: HOSTILE }, ttl_seconds: 7200,
		disk_mib: 512, generated_code: true, isolation: "container", exposures: [{ container_port: 8000 }],
		command: ["sh", "-c", "echo served >page; exec python3 -m http.server 8000"],
	});
	const sandbox_id = begun.sandbox.id;
	assert.match(sandbox_id, UUID);
	assert.match(begun.operation.id, UUID);
	assert.deepEqual([begun.sandbox_id, begun.operation_id], [sandbox_id, begun.operation.id]);
	assert.deepEqual([begun.sandbox.isolation, begun.sandbox.risk_score], ["container", 45]);
	// A command waits for its sandbox.
	assert.equal(await server.sh(sandbox_id, 'echo "$A|$B|$PWD"', { env: { B: "own" } }), `${HOSTILE}|own|/workspace\n`);
	const { sandbox, operation } = await server.ok("wait", { operation_id: begun.operation.id });
	assert.deepEqual([operation.state, sandbox.state, sandbox.isolation_level], ["succeeded", "running", "strict"]);
	assert.deepEqual([sandbox.spec.labels, sandbox.spec.resources], [{ job: HOSTILE }, { disk_mib: 512 }]);
	assert(Date.parse(sandbox.expires_at) - Date.parse(sandbox.created_at) >= 7200e3);
	assert.deepEqual([await server.ids({ tenant: "acme" }), await server.ids({ tenant: "other" })], [[sandbox_id], []]);

	const serves = ({ plain_url }) => spawnSync("curl", ["-s", `${plain_url}/page`]).stdout.toString() === "served\n";
	const [exposed] = sandbox.tunnels;
	assert.deepEqual([exposed.public, exposed.state], [false, "active"]);
	await eventually(() => serves(exposed));
	await server.refuses("tunnel_create", { sandbox_id, container_port: 8000 }, "exists");
	assert.equal((await server.ok("tunnel_delete", { sandbox_id, tunnel_id: exposed.id })).tunnel.state, "removed");
	await eventually(() => !serves(exposed));
	const again = await server.ok("tunnel_create", { sandbox_id, container_port: 8000, subdomain: "mine" });
	assert.match(again.warnings[0], /local URL/);
	assert(serves(again.tunnel));

	const failed = await server.call("exec", { sandbox_id, argv: ["sh", "-c", "pwd; echo e >&2; exit 3"], cwd: "/tmp" });
	assert(failed.isError && failed.operation.state === "failed");
	assert.deepEqual(failed.operation.output, { exit_code: 3, stdout: "/tmp\n", stderr: "e\n", truncated: false });
	const long = await server.ok("exec", { sandbox_id, argv: ["seq", "100000"] });
	assert(long.operation.output.truncated && long.operation.output.stdout.endsWith("100000\n"));
	const operation_id = (await server.ok("exec", { sandbox_id, argv: ["sleep", "infinity"], wait: false })).operation.id;
	const [late, waited] = await Promise.all([
		server.call("exec", { sandbox_id, argv: ["sleep", "infinity"], timeout_seconds: 1 }),
		server.ok("wait", { operation_id, timeout_seconds: 1 }),
	]);
	assert.equal(late.operation.output.exit_code, 124);
	assert.match(waited.operation.state, /pending|running/);

	assert.equal((await server.ok("delete", { sandbox_id })).sandbox.state, "stopped");
	assert((await server.call("wait", { operation_id })).isError);
	assert.equal((await server.ok("operation", { operation_id: begun.operation.id })).operation.kind, "create");
	await server.ok("delete", { sandbox_id });
	await server.refuses("exec", { sandbox_id, argv: ["true"] }, "not_found", /was deleted/);
	assert.deepEqual(await server.ids(), []);
}

async function checkAgents(server) {
	assert((await server.ok("agent_list")).agents.some(({ name, installed }) => name === "sh" && installed));
	await server.refuses("agent_run", { agent: "none", tenant: "acme" }, "not_found", /claude/);
	const ran = await server.ok("agent_run", { agent: "sh", tenant: "acme", args: ["echo hello"] });
	assert.deepEqual([ran.create_operation.state, ran.agent_operation.output.stdout], ["succeeded", "hello\n"]);
	const { sandbox, agent_operation } = await server.ok("agent_run", { agent: "sh", tenant: "acme", task: "echo done >f" });
	assert.equal(agent_operation.mission.status, "completed");
	assert.equal(await server.sh(sandbox.id, "cat f"), "done\n");
	assert.equal((await server.ok("delete", { sandbox_id: sandbox.id })).sandbox.state, "stopped");
}

const scenarios = {
	async work() {
		const server = await Server.start("sdk");
		await checkDocuments(server);
		await checkLifecycle(server);
		await checkAgents(server);
	},

	async grants() {
		const plain = await Server.start("modern");
		const wish = { tenant: "acme", image: "default" };
		await checkDocuments(plain);
		await plain.refuses("create", { ...wish, network: "open" }, "forbidden", /--net open/);
		await plain.refuses("create", { ...wish, network: "restricted" }, "forbidden", /--allow/);
		await plain.refuses("create", { ...wish, image: "ubuntu:24.04" }, "not_found", /choose from default, os;/);
		await plain.refuses("create", { ...wish, image: "mounts" }, "not_found");
		await plain.refuses("create", { ...wish, image: "mounts:latest" }, "not_found");
		await plain.refuses("create", { ...wish, command: ["x".repeat(70000)] }, "limit");
		await plain.refuses("create", { ...wish, tenant: "../x" }, "usage");
		await plain.refuses("create", { ...wish, env: { "A=B": "" } }, "usage");
		await plain.refuses("create", { ...wish, privileged: true }, "usage");
		await plain.refuses("create", { ...wish, required_labels: { gpu: "yes" } }, "no_capacity", /gpu/);
		const risky = { ...wish, isolation: "container", sensitivity: "restricted", untrusted_repo: true, needs_secrets: true };
		assert.equal((await plain.refuses("create", risky, "no_capacity", /risk score is 80/)).placement.isolation, "microvm");

		const first = await plain.create({ preferred_region: "north", anti_affinity_keys: ["db"] });
		await plain.refuses("create", { ...wish, anti_affinity_keys: ["db"] }, "no_capacity");
		assert.equal(await plain.sh((await plain.create({ image: "docker.io/library/OS:latest" })).id, "echo /*.mark"), "/os.mark\n");
		const giving = await Server.start("modern", ["--env", "GIVEN=yes"]);
		await giving.refuses("exec", { sandbox_id: first.id, argv: ["true"] }, "forbidden", /variables of the user's/);
		const { operation, sandbox } = await plain.call("create", { ...wish, wait: true });
		assert.deepEqual([operation.failure.code, sandbox.state], ["limit", "failed"]);

		mkdirSync("../other");
		const flags = ["-C", "../other", "--allow", "npm", "--disk", "1G", "--ttl", "10m", "--bind-ro", "/usr/share:/mnt"];
		const other = await Server.start("modern", [...flags, "--env", "GIVEN=yes", "--template", "py=os"], { KEPT: "no" });
		await other.refuses("inspect", { sandbox_id: first.id }, "not_found");
		await other.refuses("delete", { sandbox_id: first.id }, "not_found");
		await other.refuses("operation", { operation_id: operation.id }, "not_found", /no operation/);
		await other.refuses("create", wish, "forbidden", /paths of the host/);
		wish.tenant = "default";
		await other.refuses("create", { ...wish, disk_mib: 1025 }, "forbidden", /at most 1024 as disk_mib/);
		await other.refuses("create", { ...wish, ttl_seconds: 601 }, "forbidden", /--ttl/);
		await other.refuses("create", { ...wish, image: "os" }, "not_found", /default, py/);
		const denied = await other.create(wish);
		const allowed = await other.create({ ...wish, network: "restricted" });
		assert.deepEqual(await other.ids(), [denied.id, allowed.id]);
		assert.equal(denied.spec.ttl_seconds, 600);
		const networks = ephrun("--sandbox", denied.project, "ls").sessions.map(({ name, network }) => [name, network]);
		assert.deepEqual(Object.fromEntries(networks), { [denied.id]: "deny", [allowed.id]: "restricted" });
		assert.equal(await other.sh(denied.id, 'echo "$GIVEN$KEPT" | tee f'), "yes\n");
		await other.sh(allowed.id, "echo other >f");
		assert.deepEqual(ephrun("--sandbox", denied.project, "status", denied.id).overlaps, []);
		assert.equal(await other.sh((await other.create({ ...wish, image: "py" })).id, "echo /*.mark"), "/os.mark\n");

		const named = await Server.start("modern", ["--checkout", "."]);
		await named.refuses("create", { ...wish, tenant: "demo" }, "forbidden", /use the tenant default/);
		assert.equal(await named.sh((await named.create(wish)).id, "cat src/one.txt"), "one\n");
	},

	async http() {
		const wish = { tenant: "acme", image: "default" };
		const admin = await Server.overHttp(process.env.TOKEN);
		await checkDocuments(admin);
		await admin.refuses("create", { ...wish, network: "open" }, "forbidden");
		const theirs = await admin.create({ tenant: "other" });

		const acme = await Server.overHttp(process.env.ACME);
		assert.equal((await acme.ok("health")).capabilities.tenant, "acme");
		await acme.refuses("create", { ...wish, tenant: "other" }, "forbidden", /only for the tenant acme/);
		await acme.refuses("exec", { sandbox_id: theirs.id, argv: ["true"] }, "not_found");
		await acme.refuses("agent_run", { agent: "sh", tenant: "acme" }, "forbidden", /missions/);
		const own = await acme.create();
		await acme.sh(own.id, "echo shared >f");
		assert.deepEqual(await acme.ids({ tenant: "other" }), []);

		// The same token, through a server on stdio that has no supervisor of its own.
		const variables = { EPHRUN_URL: process.env.URL, EPHRUN_TOKEN: process.env.ACME, EPHRUN_HOME: "/nonexistent" };
		const remote = await Server.start("sdk", [], variables);
		assert.deepEqual(await remote.ids(), [own.id]);
		assert.equal(await remote.sh(own.id, "cat f"), "shared\n");
		await remote.ok("delete", { sandbox_id: (await remote.create()).id });

		// It was the model that named the tenant, so the user has not given that their localhost.
		const local = await Server.start("modern", ["--host-port", new URL(process.env.URL).port]);
		const near = await local.create({ network: "restricted" });
		const { operation } = await acme.call("exec", { sandbox_id: near.id, argv: ["true"] });
		assert.match(operation.error, /ports of the host/);
		await acme.sh((await local.create()).id, "true");
		const afar = await Server.start("sdk", ["--net", "host"], { ...variables, EPHRUN_TOKEN: process.env.TOKEN });
		await afar.refuses("create", wish, "forbidden", /wider network/);
	},

	async shared() {
		const server = await Server.start("modern", ["--share"]);
		const sandbox = await server.create({ exposures: [{ container_port: 80, subdomain: "mine" }] });
		const [tunnel] = sandbox.tunnels;
		assert(tunnel.public && tunnel.public_url.includes("//mine."), JSON.stringify(tunnel));
		assert.deepEqual(ephrun("share", "ls").shares.map(({ url }) => url), [tunnel.url]);
		const token = await Server.overHttp(process.env.ACME);
		const [seen] = (await token.ok("inspect", { sandbox_id: sandbox.id })).sandbox.tunnels;
		assert.deepEqual([seen.state, seen.url, seen.public_url], ["active", undefined, undefined]);
		const taken = await server.call("create", { tenant: "acme", image: "default", wait: true, exposures: [{ container_port: 80, subdomain: "mine" }] });
		assert.equal(taken.sandbox.state, "failed");
		assert.deepEqual(await server.ids(), [sandbox.id]);
		await server.ok("tunnel_delete", { sandbox_id: sandbox.id, tunnel_id: tunnel.id });
		assert.deepEqual(ephrun("share", "ls").shares, []);
	},
};

await scenarios[process.argv[2]]();
process.exit(0);

// mcp_agent.mjs claude|codex: that agent adds $MCP_URL in its own way, and its scripted model calls a tool there.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";

import { Model } from "../agents/model.mjs";

const { HOME, TMPDIR, MCP_URL, TOKEN, SANDBOX } = process.env;
const KEY = "sk-made-up-for-this-test";
const url = `${MCP_URL}?set=runtime&sandbox_id=${SANDBOX}`;

const { default: dialect } = await import(`../agents/${process.argv[2]}.mjs`);
const model = new Model(dialect, KEY);
const { program, words, env } = dialect.command(await model.listen(), KEY, "Count the numbers.");
const options = { env: { HOME, TMPDIR, PATH: "/usr/bin:/bin", TOKEN, ...env }, stdio: ["ignore", "inherit", "inherit"] };
const adding = {
	claude: ["mcp", "add", "--transport", "http", "ephrun", url, "--header", `Authorization: Bearer ${TOKEN}`],
	codex: [words[0], "mcp", "add", "ephrun", "--url", url, "--bearer-token-env-var", "TOKEN"],
};
execFileSync(program, adding[process.argv[2]], options);

const agent = spawn(program, words, options);
const ending = once(agent, "exit");
process.on("exit", () => agent.kill());

async function play() {
	await model.nextTurn();
	await model.discover(20);
	const input = { workspace_session_id: "s", cmd: "wc -l numbers.txt", yield_time_ms: 30000 };
	assert.match(await model.call("exec_command", input), /100 numbers.txt/);
	return "played";
}

assert.equal(await Promise.race([play(), ending]), "played");
model.say("There are a hundred.");
assert.deepEqual(await ending, [0, null]);
model.close();

// run.mjs claude|codex: starts that agent in the current project, and plays its model through the scenario.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

import { Model } from "./model.mjs";
import { PROMPT, play } from "./scenario.mjs";

const KEY = "sk-made-up-for-this-test";
const LAST_WORDS = "Both sessions are published.";

const { default: dialect } = await import(`./${process.argv[2]}.mjs`);
const model = new Model(dialect, KEY);
const { program, words, env } = dialect.command(await model.listen(), KEY, PROMPT);

// Neither EPHRUN_HOME nor ephrun's directory in PATH: the agent has only what setup wrote.
const agent = spawn(program, words, {
	env: { HOME: process.env.HOME, TMPDIR: process.env.TMPDIR, PATH: "/usr/bin:/bin", ...env },
	stdio: ["ignore", "pipe", "pipe"],
});
const ending = Promise.all([once(agent, "exit"), text(agent.stdout), text(agent.stderr)]);
process.on("exit", () => agent.kill());

process.on("uncaughtException", (error) => {
	console.error(error.stack.split("\n").slice(0, 16).join("\n"));
	process.exit(1);
});

await Promise.race([
	model.nextTurn().then(() => play(model, KEY)),
	ending.then(([, output, errors]) => assert.fail(`the agent ended early: ${output}${errors}`)),
]);
model.say(LAST_WORDS);
const [[status], output, errors] = await ending;
assert.equal(status, 0, errors);
assert.ok(output.includes(LAST_WORDS), output);
model.close();

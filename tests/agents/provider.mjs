// provider.mjs PORT KEY: a provider of all four protocols, which prints each request as a line of JSON. For the last
// "Greet NAME" of a conversation its model edits and tests, runs a command that fails, and then names every such prompt,
// which shows whether the conversation was resumed. It asks about cyd, and refuses to greet eve.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { PROTOCOLS } from "./protocols.mjs";

const [port, key] = process.argv.slice(2);

// Each agent's tool for a shell command, and its input.
const SHELLS = {
	Bash: (command) => ({ command }),
	exec_command: (cmd) => ({ cmd, login: false, yield_time_ms: 30000 }),
	bash: (command) => ({ command, description: "Runs a step" }),
	run_shell_command: (command) => ({ command }),
	run_terminal_command: (command) => ({ command, description: "Runs a step" }),
};

// The same for a question. The other agents have no such tool when they run unattended.
const QUESTIONS = {
	ask_user_question: (question) =>
		({ questions: [{ question, options: ["Cyd", "Cydney"].map((label) => ({ label, description: label })) }] }),
};

function ask(body, tools) {
	const name = tools.find((tool) => Object.hasOwn(QUESTIONS, tool.name))?.name;

	if (name && !body.includes("call_cyd"))
		return { call: { id: "call_cyd", name, input: QUESTIONS[name]("Which Cyd") } };
	return { words: name ? "I have asked." : "I cannot tell.\nQUESTION: Which Cyd" };
}

function answer(body, names) {
	const tools = (JSON.parse(body).tools ?? []).flatMap((tool) => tool.functionDeclarations ?? tool.function ?? tool);
	const shell = tools.find((tool) => Object.hasOwn(SHELLS, tool.name))?.name;
	const name = names.at(-1);
	const steps = [`echo 'echo Hello, ${name}' >greet.sh && sh test.sh ${name}`, `ls no-${name}`];
	const step = steps.findIndex((_, index) => !body.includes(`call_${name}_${index}`));

	if (name === "cyd")
		return ask(body, tools);
	// Agents also ask for titles and summaries.
	if (!shell || !name)
		return { words: "Greetings" };
	if (step < 0)
		return { words: `Greeted:${names.join("+")}.` };
	const call = { id: `call_${name}_${step}`, name: shell, input: SHELLS[shell](steps[step]) };
	return step === 0 ? { thought: "It is in greet.sh.", words: "I will edit it.", call } : { call };
}

let count = 0;

createServer(async (request, response) => {
	const body = await text(request);
	const path = request.url.split("?")[0];
	const protocol = Object.entries(PROTOCOLS).find(([end]) => path.endsWith(end))?.[1];
	const names = [...new Set([...body.matchAll(/Greet (ada|bob|cyd|eve)\b/g)].map((match) => match[1]))];
	const reply = (status, content, type = "application/json") => {
		console.log(JSON.stringify({ path, status, body: JSON.parse(body || "{}") }));
		response.writeHead(status, { "content-type": type }).end(content);
	};
	const refuse = (code, message) =>
		reply(code, JSON.stringify({ type: "error", error: { code, type: "invalid_request_error", message } }));

	if (!request.rawHeaders.some((header) => header.includes(key)))
		refuse(401, "That is not the key.");
	else if (path === "/v1/models")
		reply(200, JSON.stringify({ object: "list", data: [{ id: "scripted", object: "model", created: 1, owned_by: "test" }] }));
	else if (!protocol)
		refuse(404, "There is no such path.");
	else if (names.includes("eve"))
		refuse(400, "Eve is not welcome.");
	else
		reply(200, protocol(answer(body, names), `answer_${++count}`), "text/event-stream");
}).listen(port, "127.0.0.1", () => console.error("listening"));

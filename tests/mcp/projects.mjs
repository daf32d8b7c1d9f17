// projects.mjs SCENARIO: what the tools for projects keep from a coordinator.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { connect } from "./clients.mjs";
import { addShellAgent } from "./coordinator.mjs";

const ephrun = (...words) => execFileSync("ephrun", words);
const slug = "p";

const scenarios = {
	async large_answers(mcp) {
		const call = async (tool, args) => {
			const result = await mcp.succeeds(tool, { slug, ...args });
			assert(JSON.stringify(result).length < 16000, `${tool} answers too much`);
			return result;
		};
		const collect = async (tool, list, name) => {
			const found = [];
			for (let page = {}; !found.length || page.next_after; found.push(...page[list].map((item) => item[name])))
				page = await call(tool, page.next_after && { after: page.next_after });
			return found;
		};
		const text = "x".repeat(2000);
		const acceptance_command = `head -c 9000 /dev/zero; echo last # ${text}`;
		const keys = Array.from({ length: 100 }, (_, index) => `task-${index}`);

		await call("create_project", { objective: text + text });
		await call("plan_project_tasks", { tasks: keys.map((task_key) => ({ task_key, prompt: text, acceptance_command })) });
		for (let count = 0; count < 5; count++)
			await call("record_project_decision", { question: text, rationale: text });
		assert.deepEqual(await collect("get_project_tasks", "tasks", "task_key"), keys);
		assert.deepEqual(await collect("get_project_decisions", "decisions", "id"), ["5", "4", "3", "2", "1"]);
		assert.match((await call("get_project")).hint, /get_project_tasks .* get_project_decisions/);
		assert.match((await call("verify_project_task", { task_key: keys[0] })).receipts[0].output, /last\n$/);
	},

	async reach(mcp) {
		const data = `${process.env.T}/data`;
		const other = `${process.env.HOME}/other`;
		const passes = async (acceptance_command) => {
			await mcp.succeeds("plan_project_tasks", { slug, tasks: [{ task_key: "a", acceptance_command }] });
			return (await mcp.succeeds("verify_project_task", { slug })).satisfied;
		};

		mkdirSync(data);
		mkdirSync(other);
		ephrun("-C", other, "project", "create", "other");
		ephrun("project", "create", slug, "--repository", "forge.test/user/gave");
		assert.deepEqual((await mcp.succeeds("list_projects")).projects.map((project) => project.slug), [slug]);
		for (const tool of ["get_project", "set_project_grant", "update_project_status", "verify_project_task"])
			assert.equal((await mcp.fails(tool, { slug: "other" })).error.code, "forbidden");

		const repositories = ["forge.test/user/gave", "forge.test/server/has"];
		assert.deepEqual((await mcp.succeeds("set_project_grant", { slug, repositories })).grant.repositories, repositories);
		await mcp.fails("create_project", { slug: "q", repositories });

		// The user's mounts go with the user's command, and with no other.
		ephrun("project", "plan", slug, "a", "--accept", `touch ${data}/a`, "--bind", data);
		assert(await passes(`touch ${data}/a`));
		assert(!(await passes(`test -e ${data}/a`)));

		// And so it is with a controller.
		for (const tool of ["get_project_conversation", "get_project_controller", "set_project_controller"])
			assert.equal((await mcp.fails(tool, { slug: "other" })).error.code, "forbidden");
		assert.equal((await mcp.fails("message_project", { slug: "project:other", text: "Hi" })).error.code, "forbidden");
		const command = `ls ${data} || echo nothing`;
		const report = async (args) => {
			await mcp.succeeds("set_project_controller", { slug, wake: true, wait_ms: 50000, ...args });
			return (await mcp.succeeds("get_project_conversation", { slug })).deliveries.at(-1).text;
		};
		ephrun("project", "controller", slug, "--command", command, "--bind", data);
		assert.equal(await report(), "a");
		assert.equal(await report({ command }), "nothing");
		await mcp.fails("set_project_controller", { slug, command, binds: [data] });
	},

	async escapes(mcp) {
		await mcp.succeeds("list_missions");
		addShellAgent();
		const prompt = "head -c 70000 /dev/zero | tr '\\0' '\\1'";
		const mission_id = (await mcp.succeeds("start_mission", { agent: "sh", prompt })).mission.id;
		for (const [tool, args] of [["wait_for_mission"], ["get_mission_events", { last_n: 2 }]]) {
			const text = JSON.stringify(await mcp.succeeds(tool, { mission_id, ...args }));
			assert(text.includes("\\u0001") && text.length < 16000, `${tool} answers ${text.length} bytes`);
		}
	},

	async credentials(mcp) {
		const start = (...flags) => String(ephrun("mission", "start", "--agent", "sh", ...flags, "true")).trim();

		execFileSync("ephrun", ["secret", "set", "WORD"], { input: "for the user alone" });
		addShellAgent();
		const { error } = await mcp.fails("message_mission", { mission_id: start("--secret", "WORD"), text: "env" });
		assert.match(error.message, /WORD, which this server was not given/);
		await mcp.succeeds("message_mission", { mission_id: start(), text: "env" });

		const held = "held";
		ephrun("project", "create", held);
		ephrun("project", "decide", held, "Tabs?");
		ephrun("project", "controller", held, "--command", "true", "--secret", "WORD");
		for (const [tool, args] of [
			["message_project", { text: "env" }],
			["answer_project_decision", { at: "1", answer: "env" }],
			["record_project_decision", { question: "env" }],
			["plan_project_tasks", { tasks: [{ task_key: "a", prompt: "env" }] }],
			["update_project_status", { next_action: "env" }],
		])
			assert.match((await mcp.fails(tool, { slug: held, ...args })).error.message, /controller of held has WORD/);
		await mcp.succeeds("update_project_status", { slug: held, mode: "paused" });
		ephrun("project", "controller", held, "--command", "true", "--repository", "forge.test/server/has");
		await mcp.succeeds("message_project", { slug: held, text: "env" });
		await mcp.succeeds("update_project_status", { slug: held, next_action: "env" });
		await mcp.succeeds("record_project_decision", { slug: held, question: "env" });
		await mcp.succeeds("answer_project_decision", { slug: held, at: "1", answer: "env" });
	},
};

const mcp = await connect("sdk", ["--set", "missions", "--repository", "forge.test/server/has"]);
await scenarios[process.argv[2]](mcp);
await mcp.close();

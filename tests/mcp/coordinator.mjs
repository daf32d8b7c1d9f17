// What a coordinator does with the `missions` group. Its agent `sh` takes the prompt as a shell script.
import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";

export function addShellAgent() {
	appendFileSync(`${process.env.EPHRUN_HOME}/ephrun.conf`, "[agent sh]\ncommand = sh -ec\n");
}

async function keepRecord(mcp, slug) {
	const call = (tool, args) => mcp.succeeds(tool, { slug, ...args });

	assert.equal((await call("update_project_status", { mode: "paused", blocker: "Money" })).project.blocker, "Money");
	const { error } = await mcp.fails("start_mission", { agent: "sh", prompt: "true", slug });
	assert.match(error.hint, /update_project_status {"slug":"shop","mode":"active"}/);
	await call("update_project_status", { mode: "active", next_action: "Build" });
	const { at } = (await call("record_project_decision", { question: "Tabs?", kind: "scope" })).decision;
	assert.equal((await call("answer_project_decision", { at, answer: "Yes" })).decision.status, "answered");
	assert.equal((await call("get_project_decisions")).decisions[0].answer, "Yes");
	await call("set_project_grant", { merge_authority: "full", budget_tokens: 1000 });
	assert.equal((await call("get_project_grant")).grant.parallel_missions, 2);
	assert.equal((await mcp.fails("set_project_grant", { slug, repositories: ["forge.test/a/b"] })).error.code, "forbidden");
}

async function steer(mcp, slug) {
	const { id: mission_id } = (await mcp.succeeds("start_mission", { agent: "sh", prompt: "sleep 1000" })).mission;
	const call = async (tool, args) => (await mcp.succeeds(tool, { mission_id, ...args })).mission;

	assert.equal((await call("link_mission_to_project", { slug, track: "form" })).track, "form");
	assert.equal((await call("cancel_mission")).reason, "cancelled");
	assert.equal((await call("resume_mission")).status, "active");
	await call("cancel_mission");
	const { status, session } = await call("get_mission");
	assert.equal(status, "interrupted");
	await mcp.succeeds("destroy_workspace_session", { workspace_session_id: session });
}

async function control(mcp, slug) {
	const call = (tool, args) => mcp.succeeds(tool, { slug, ...args });

	assert.match((await mcp.fails("set_project_controller", { slug, wake: true })).error.hint, /set_project_controller/);
	await call("set_project_controller", { command: "echo '[CTRL: shop | mode=blocked:Money]'" });
	const message = { slug: `project:${slug}`, text: "Report", idempotency_key: "report" };
	const { id } = await call("message_project", message);
	assert.equal((await call("message_project", message)).id, id);
	assert.equal((await call("get_project_controller", { wait_ms: 50000 })).controller.runs, 1);
	const { deliveries } = await call("get_project_conversation", { after: id - 1 });
	assert.deepEqual(deliveries.map((delivery) => delivery.from), ["coordinator", "controller"]);
	assert.equal((await call("get_project")).project.blocker, "Money");
	assert(!(await call("set_project_controller", { remove: true })).controller);
}

export async function coordinate(mcp) {
	const slug = "shop";
	const states = ({ tasks }) => tasks.map((task) => task.state);

	assert.deepEqual((await mcp.succeeds("list_library")).skills, []);
	await mcp.succeeds("create_project", { slug, objective: "Sell", parallel_missions: 2 });
	await keepRecord(mcp, slug);
	const tasks = [
		{ task_key: "form", title: "Form", depends_on: ["api"], acceptance_criteria: ["Looks good"] },
		{ task_key: "api", acceptance_command: "cat api.txt" },
	];
	assert.deepEqual(states(await mcp.succeeds("plan_project_tasks", { slug, tasks })), ["blocked", "ready"]);
	const { error } = await mcp.fails("start_mission", { agent: "sh", prompt: "true", slug, track: "form" });
	assert.match(error.hint, /call verify_project_task {"slug":"shop","task_key":"api"}/);
	assert.equal((await mcp.succeeds("verify_project_task", { slug, task_key: "api" })).receipts[0].exit_code, 1);

	const prompt = "echo 'QUESTION: What?'";
	const { id: mission_id } = (await mcp.succeeds("start_mission", { agent: "sh", prompt, slug, track: "api" })).mission;
	assert.match((await mcp.succeeds("wait_for_mission", { mission_id })).mission.hint, /message_mission/);
	await mcp.succeeds("message_mission", { mission_id, text: "echo done >api.txt" });
	assert.equal((await mcp.succeeds("wait_for_mission", { mission_id })).mission.reason, "published");
	assert.equal((await mcp.succeeds("get_mission_events", { mission_id })).events.at(-1).type, "result");
	assert.deepEqual(states(await mcp.succeeds("get_project_tasks", { slug, wait_ms: 50000 })), ["ready", "satisfied"]);

	await steer(mcp, slug);
	assert.equal((await mcp.succeeds("list_missions", { slug })).missions.length, 2);
	assert.deepEqual(states(await mcp.succeeds("get_project", { slug })), ["attempted", "satisfied"]);
	assert.equal((await mcp.succeeds("list_projects")).projects[0].counts.satisfied, 1);
	await control(mcp, slug);
}

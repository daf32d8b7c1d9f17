// Holds real requests and answers against the OpenAPI document: node openapi.mjs URL TOKEN SANDBOX
import assert from "node:assert/strict";
import Ajv from "ajv/dist/2020.js";

const [url, token, sandbox_id] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${token}` };
const document = await (await fetch(`${url}/api/openapi.json`, { headers })).json();
assert.equal(document.openapi, "3.1.0");

// The document lets a later version add members to a result. This version must have declared all of its own.
const closed = JSON.parse(JSON.stringify(document), (key, value) => {
  if (key === "$ref") return value.replace("#/components/schemas/", "");
  return value?.type?.includes?.("object") && value.properties ? { additionalProperties: false, ...value } : value;
});
const ajv = new Ajv({ strict: true, allowUnionTypes: true, allErrors: true, code: { optimize: false } });
for (const [name, schema] of Object.entries(closed.components.schemas)) ajv.addSchema(schema, name);

const json = (holder) => holder.content["application/json"].schema;
const items = Object.entries(closed.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, item]) => ({ path, method, ...item })),
);
const ids = items.map((item) => item.operationId).filter(Boolean);
assert.equal(new Set(ids).size, ids.length, "an operationId is used twice");
for (const [, target] of JSON.stringify(document).matchAll(/"\$ref":"#\/([^"]+)"/g))
  assert.ok(target.split("/").reduce((place, key) => place?.[key], document), `nothing is at ${target}`);
for (const item of items) {
  const parameters = item.parameters?.filter((parameter) => !parameter.$ref) ?? [];
  const declared = parameters.filter((parameter) => parameter.in === "path").map((parameter) => parameter.name);
  assert.deepEqual(declared.sort(), [...item.path.matchAll(/{(.*?)}/g)].map((match) => match[1]).sort(), item.path);
  assert.ok(item.summary && (item.responses[200] ?? item.responses[204]).description, item.path);
  const schemas = [item.requestBody?.content["application/json"]?.schema, ...parameters.map((one) => one.schema)];
  for (const schema of schemas.filter(Boolean)) assert.ok(ajv.validateSchema(schema), `${item.path}: ${ajv.errorsText()}`);
}
assert.ok(document.paths["/api/streams/{operation}"].post && document.paths["/api/channels/{channel}"].post.responses[204]);
assert.ok(!JSON.stringify(document).includes('"access":'));
assert.ok(!document.paths["/api/v1/setup"] && !document.paths["/api/v1/publish"].get);

function check(schema, value, what) {
  assert.ok(ajv.validate(schema, value), `${what}: ${ajv.errorsText()}: ${JSON.stringify(value)}`);
}

const called = new Set();

// Calls the operation of this id, as the document says to.
async function call(id, given = {}, status = 200) {
  const item = items.find((candidate) => candidate.operationId === id);
  const rest = { ...given };
  const target = new URL(url);
  target.pathname = item.path.replace(/{(.*?)}/g, (_, name) => (delete rest[name], encodeURIComponent(given[name])));
  if (item.requestBody) check(json(item.requestBody), rest, `the request of ${id}`);
  else for (const [name, value] of Object.entries(rest)) [value].flat().forEach((one) => target.searchParams.append(name, one));
  const body = item.requestBody && JSON.stringify(rest);
  const response = await fetch(target, { method: item.method.toUpperCase(), headers, body });
  const answer = await response.json();
  assert.equal(response.status, status, `${id}: ${JSON.stringify(answer)}`);
  check(json(status === 200 ? item.responses[200] : closed.components.responses.Failure), answer, `the answer of ${id}`);
  called.add(id);
  return answer;
}

const run = (session, script) => call("run", { sandbox_id, session, argv: ["sh", "-c", script] });
await run("one", "echo 1 >src/one.txt");
await run("two", "echo 2 >src/one.txt");
await call("status.get", { sandbox_id, session: "two", paths: ["src", "numbers.txt"] });
await call("publish", { sandbox_id, session: "one" });
assert.equal((await call("publish", { sandbox_id, session: "two" }, 409)).error.conflicts[0].path, "src/one.txt");
await call("update", { sandbox_id, session: "two" });
await call("exec", { sandbox_id, workspace_session_id: "two", cmd: "echo hi" });
await call("file.read.get", { sandbox_id, path: "numbers.txt", limit: 2 });
await call("blame.get", { sandbox_id, path: "src/one.txt" });
await call("apply", { sandbox_id });
await call("status.get", { sandbox_id, session: "none" }, 404);
for (const name of ["ls", "history", "events", "layers", "snapshot", "resources", "top", "sandbox.inspect", "ps"])
  await call(`${name}.get`, { sandbox_id });
for (const name of ["health", "daemon", "sandbox.ls", "token.ls", "image.ls", "presets"]) await call(`${name}.get`);
await call("serve", { status: true });

if (document.paths["/api/projects"]) {
  const slug = "shop";
  const task = { slug, task_key: "cart" };
  await call("createProject", { sandbox_id, slug, objective: "Sell <things>" });
  await call("createProject", { sandbox_id, slug }, 409);
  assert.equal((await call("listProjects")).projects[0].objective, "Sell <things>");
  assert.equal((await call("setProjectStatus", { slug, mode: "active", next_action: "go" })).project.next_action, "go");
  await call("setProjectGrant", { slug, parallel_missions: 3 });
  assert.equal((await call("getProjectGrant", { slug })).grant.parallel_missions, 3);
  await call("planTasks", { slug, tasks: [{ task_key: "cart" }, { task_key: "spare" }] });
  await call("changeTask", { ...task, title: "A cart", acceptance_command: "true" });
  await call("deleteTask", { slug, task_key: "spare" });
  assert.deepEqual((await call("listTasks", { slug })).tasks.map((one) => one.title), ["A cart"]);
  assert.ok((await call("verifyTask", task)).satisfied);
  await call("verifyTasks", { slug });
  assert.ok((await call("getTask", task)).receipts.length > 0);
  const { decision } = await call("recordDecision", { slug, question: "Blue?" });
  await call("answerDecision", { slug, decision: decision.id, answer: "Yes" });
  assert.equal((await call("listDecisions", { slug, status: "answered" })).decisions[0].answer, "Yes");
  await call("addToConversation", { slug, text: "Hello" });
  assert.equal((await call("getConversation", { slug, last_n: 1 })).deliveries[0].text, "Hello");

  const { mission } = await call("startMission", { sandbox_id, agent: "sh", prompt: "echo begun; sleep 1000" });
  const mission_id = mission.id;
  await call("linkMission", { slug, mission_id });
  assert.equal((await call("listProjectMissions", { slug })).missions[0].id, mission_id);
  await call("getMissionLogs", { mission_id, wait_ms: 60000 });
  await call("cancelMission", { mission_id });
  assert.equal((await call("waitForMission", { mission_id })).mission.status, "interrupted");
  await call("resumeMission", { mission_id });
  await call("messageMission", { mission_id, text: "true" });
  await call("cancelMission", { mission_id });
  await call("waitForMission", { mission_id });
  assert.equal((await call("getMission", { mission_id })).mission.slug, slug);
  assert.equal((await call("listMissions", { limit: 1 })).missions.length, 1);
  await call("deleteMission", { mission_id: "none" }, 404);
  await call("setController", { slug, command: "true" });
  assert.equal((await call("getController", { slug })).controller.command, "true");
  await call("createProject", { sandbox_id, slug: "gone" });
  await call("deleteProject", { slug: "gone" });
  await call("getProject", { slug: "gone" }, 404);
  await call("getProject", { slug });
  const routes = items.filter((item) => item.tags[0] === "projects and missions").map((item) => item.operationId);
  assert.deepEqual(routes.filter((id) => !called.has(id)), []);
}

// `ephrun mcp --set e2b`, through the official clients. Usage: e2b.mjs SCENARIO
import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { connect, eventually } from "./clients.mjs";
import { serveGit } from "./git_server.mjs";

const HOUR = 3600000;
const HOSTILE = "a b'\"; touch pwned; $(touch pwned) `touch pwned` <i>é";
const run = (program, ...args) => execFileSync(program, args, { encoding: "utf8" }).trim();
const ephrun = (...args) => JSON.parse(run("ephrun", "--json", ...args));
const emptyProject = () => ["--sandbox", ephrun("sandbox", "ls").sandboxes.find((item) => item.name === "e2b").id];

// Whatever one form of an answer says, the other says too.
function checkBothForms({ content, structuredContent: object }) {
	const text = content.map((block) => block.text).join("\n");
	if (content[0].text === JSON.stringify(object))
		return;
	const { warnings = [], error, message, content: file, sandboxes, processes, entries } = object;
	assert(error || message || file !== undefined || sandboxes || processes || entries, `only text: ${text}`);
	for (const part of [...warnings, error?.message, error?.hint, message, file])
		assert(text.includes(part ?? ""), `the text lacks ${part}`);
	for (const list of [sandboxes, processes].filter((items) => items?.length))
		assert.deepEqual(JSON.parse(content[0].text), list);
}

class Server {
	static async start(kind, flags = [], variables = {}) {
		const { client } = await connect(kind, ["--set", "e2b", ...flags], variables);
		return Object.assign(new Server(), { client });
	}

	// `text` is the first block, which is all that a program written for the package reads.
	async call(name, args = {}) {
		const answer = await this.client.callTool({ name: `sandbox_${name}`, arguments: args });
		checkBothForms(answer);
		return { ...answer.structuredContent, text: answer.content[0].text, isError: answer.isError };
	}

	async ok(name, args) {
		const answer = await this.call(name, args);
		assert(!answer.isError, `${name} failed: ${JSON.stringify(answer)}`);
		return answer;
	}

	async fails(name, args, pattern) {
		const answer = await this.call(name, args);
		assert(answer.isError, `${name} did not fail: ${answer.text}`);
		assert.match(answer.text, pattern);
		return answer;
	}

	sandbox(sandboxId) {
		const within = (method) => (name, args, ...rest) => this[method](name, { sandboxId, ...args }, ...rest);
		const ok = within("ok");
		const sh = async (command, args) => (await ok("exec", { command, ...args })).stdout;
		return { id: sandboxId, call: within("call"), ok, fails: within("fails"), sh };
	}

	async create(args) {
		return this.sandbox((await this.ok("create", { timeoutMs: HOUR, ...args })).sandboxId);
	}

	async ids() {
		return (await this.ok("list")).sandboxes.map((item) => item.sandboxId);
	}
}

async function schemas() {
	const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
	const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
	const real = new Client({ name: "test", version: "1" });
	await real.connect(new StdioClientTransport({
		command: process.execPath,
		args: [`${process.env.NODE_MODULES}/e2b-sandbox-mcp/dist/index.js`],
		env: { E2B_API_KEY: "made-up" },
		stderr: "ignore",
	}));
	const theirs = (await real.listTools()).tools;
	const ours = await connect("sdk", ["--set", "e2b"]);
	// The package declares that there are no other arguments, and yet ignores any that it is sent.
	const essence = (key, value) => (["description", "$schema"].includes(key) || value === false ? undefined : value);
	const shapes = (tools) => tools.map((tool) => [tool.name, JSON.parse(JSON.stringify(tool.inputSchema, essence))]);

	assert.equal(theirs.length, 29);
	assert.deepEqual(shapes(ours.tools), shapes(theirs));
	assert(!existsSync(`${process.env.EPHRUN_HOME}/store.db`), "listing the tools started a supervisor");
	await Promise.all([real.close(), ours.close()]);
}

async function foreground(box) {
	const failed = await box.fails("exec", { command: "echo out; echo err >&2; exit 3" }, /exitCode/);
	assert.deepEqual(JSON.parse(failed.text), { exitCode: 3, stdout: "out\n", stderr: "err\n" });
	assert.equal(await box.sh('pwd; echo ~ "${E2B_API_KEY-}${GITHUB_TOKEN-}"; cat; ls'), "/home/user\n/home/user \n");
	assert.equal(await box.sh('printf %s "$PWD $X"', { cwd: "/tmp", envs: { X: HOSTILE }, timeoutMs: 0 }), `/tmp ${HOSTILE}`);
	assert.equal(await box.sh('printf "%s\\377" "${X-}"'), "\ufffd");
	const late = await box.fails("exec", { command: "sleep 999", timeoutMs: 0.5 }, /timeoutMs/);
	assert.deepEqual([late.exitCode, late.timedOut], [124, true]);
	await box.fails("exec", { command: "true", cwd: "/missing" }, /\/missing/);
	await box.fails("exec", { command: "true", envs: { X: 1 } }, /X in 'envs' must be a string/);
	await box.fails("exec", {}, /needs 'command'/);

	const long = await box.ok("exec", { command: "echo first; yes €€€ | head -c 1000000; echo last; echo alone >&2" });
	const [, start, count, end] = long.stdout.match(/^(first\n.*)\n\[Output truncated: (\d+) bytes[^\n]*\n(.*last\n)$/s);
	assert.equal(Buffer.byteLength(start + end) + Number(count), 1000011);
	assert(Buffer.byteLength(start + end) <= 100000 && !long.stdout.includes("\ufffd"));
	assert.deepEqual([long.stderr, long.warnings.length], ["alone\n", 1]);
	// More than the log keeps.
	const flood = await box.ok("exec", { command: "echo early >&2; head -c 20000000 /dev/zero | tr '\\0' x; echo late >&2" });
	assert.match(flood.stdout, /^x{50000}\n\[Output truncated: at least \d+ bytes[^\n]*\nx{50000}$/);
	assert.equal(flood.stderr, "early\nlate\n");
}

async function background(box) {
	assert.equal((await box.ok("process_list")).text, "No running processes.");
	const command = "sleep 999 & echo $$ $! >/tmp/pids; wait";
	const { pid } = await box.ok("exec_background", { command });
	await eventually(async () => (await box.call("file_read", { path: "/tmp/pids" })).content);
	const [own, child] = (await box.sh("cat /tmp/pids")).trim().split(" ").map(Number);
	assert.equal(pid, own);
	assert.deepEqual((await box.ok("process_list")).processes.map((item) => [item.pid, item.args.at(-1)]), [[pid, command]]);
	await box.fails("process_kill", { pid: 1 }, /^Error: Process 1 not found/);
	assert.equal((await box.ok("process_kill", { pid })).text, `Process ${pid} killed successfully.`);
	assert.deepEqual((await box.ok("process_list")).processes, []);
	await eventually(async () => (await box.call("exec", { command: `kill -0 ${child}` })).isError);
	assert((await box.ok("exec_background", { command: "true" })).pid > pid);
}

async function files(box) {
	const path = `/home/user/deep/er/${HOSTILE}`;
	const content = "\ufeffé\r\n".repeat(3000);
	assert.equal((await box.ok("file_write", { path, content })).text, `File written: ${path} (21000 bytes)`);
	assert.equal((await box.ok("file_read", { path })).text, content);
	assert.equal(await box.sh("cat deep/er/*"), content);
	const info = await box.ok("file_info", { path: `~/deep/../deep/er/${HOSTILE}` });
	assert.deepEqual([info.name, info.type, info.path, info.size, info.mode, info.permissions],
		[HOSTILE, "file", path, 21000, 0o644, "-rw-r--r--"]);
	assert.equal(`${info.owner} ${info.group}\n`, await box.sh("stat -c '%U %G' deep/er/*"));
	assert.equal(new Date(info.modifiedTime).toISOString(), info.modifiedTime);

	await box.ok("file_write", { path: "empty", content: "" });
	assert.equal((await box.ok("file_read", { path: "/home/user/empty" })).text, "");
	for (let i = 0; i < 2; i++)
		await box.ok("file_mkdir", { path: "/home/user/a/b" });
	await box.ok("file_write", { path: "x\n[DIR] y", content: "" });
	assert.equal((await box.ok("file_list")).text, '[DIR] a\n[DIR] deep\n[FILE] empty\n[FILE] "x\\n[DIR] y"');
	assert.equal((await box.ok("file_rename", { oldPath: "/home/user/deep", newPath: "/home/user/new/place" })).type, "dir");
	await box.fails("file_rename", { oldPath: "empty", newPath: "x\n[DIR] y" }, /remove what is there first/);
	// These cross to another file system, and back.
	await box.ok("file_rename", { oldPath: "new", newPath: `/tmp/${HOSTILE}/-n` });
	await box.fails("file_rename", { oldPath: `/tmp/${HOSTILE}/-n`, newPath: "a" }, /remove what is there first/);
	await box.fails("file_rename", { oldPath: "empty", newPath: "/usr/empty" }, /Read-only/);
	assert.equal((await box.ok("file_rename", { oldPath: `/tmp/${HOSTILE}/-n`, newPath: "new" })).type, "dir");
	const exists = async (name) => (await box.ok("file_exists", { path: name })).exists;
	assert.deepEqual(await Promise.all(["new/place/er", "deep", "empty/below", "pwned"].map(exists)), [true, false, false, false]);
	assert.equal((await box.ok("file_remove", { path: "/home/user/new" })).text, "Removed: /home/user/new");
	for (const tool of ["file_read", "file_info", "file_list", "file_remove"])
		await box.fails(tool, { path: "/home/user/new" }, /^Error: .*No such file/);

	await box.fails("file_read", { path: "a" }, /\nhint: sandbox_file_list /);

	await box.sh("cd /tmp; yes € | tr -d '\\n' | head -c 300000 >big; ln -s big link; mkdir many; cd many; touch $(seq 2100)");
	assert.equal((await box.ok("file_read", { path: "/tmp/link" })).text, `${"€".repeat(66666)}\n\n[Output truncated at 195KB]`);
	assert.equal((await box.ok("file_info", { path: "/tmp/link" })).symlinkTarget, "big");
	const many = await box.ok("file_list", { path: "/tmp/many" });
	assert.deepEqual([many.entries.length, many.text.split("\n").at(-1)], [1000, "... and 1100 more entries"]);
	await box.fails("file_write", { path: "huge", content: "x".repeat(5 << 20) }, /sandbox_upload_url/);
}

async function work() {
	const server = await Server.start("sdk", [], { E2B_API_KEY: "made-up", GITHUB_TOKEN: "made-up" });
	const [box, other] = await Promise.all([server.create(), server.create()]);

	await foreground(box);
	await background(box);
	await files(box);
	assert.deepEqual((await other.ok("file_list")).entries, []);
	await other.ok("file_write", { path: "empty", content: "unlike the first" });
	assert.deepEqual(ephrun(...emptyProject(), "status", other.id).overlaps, []);
	await server.client.close();
}

// On a slow machine the second can be over before it is recorded, which is refused.
const cutShort = (box) => eventually(async () => !(await box.call("keep_alive", { timeoutMs: 1 })).isError);

async function expire(box) {
	await cutShort(box);
	await eventually(async () => (await box.call("info")).isError);
	await box.fails("exec", { command: "true" }, /has expired/);
}

async function lifecycle() {
	let server = await Server.start("modern");
	assert.match((await server.ok("list")).text, /^No active sandboxes/);
	const before = Date.now();
	const made = await server.ok("create", { metadata: { [HOSTILE]: HOSTILE } });
	const lifetime = Date.parse(made.expiresAt) - 300000;
	assert(before <= lifetime && lifetime <= Date.now(), "the default is not five minutes");
	assert.deepEqual([made.templateId, made.metadata], ["base", { [HOSTILE]: HOSTILE }]);
	let box = server.sandbox(made.sandboxId);
	assert.equal((await box.ok("keep_alive", { timeoutMs: HOUR })).text, `Sandbox "${box.id}" timeout extended by 3600s.`);
	assert(Date.parse((await box.ok("info")).expiresAt) >= before + HOUR);
	for (const sandboxId of ["nothing", "#1", "*", HOSTILE])
		await server.fails("kill", { sandboxId }, /^Error: Sandbox ".*" not found/);

	// A pause stops the clock, and lasts through a restart of the server and of the supervisor.
	const { pid } = await box.ok("exec_background", { command: "sleep 999" });
	await box.sh("echo kept >work");
	await box.ok("pause");
	await box.fails("file_list", {}, /is paused.*\n.*sandbox_resume/);
	await box.fails("keep_alive", { timeoutMs: HOUR }, /is paused/);
	await server.client.close();
	process.kill(ephrun("doctor").supervisor.pid, "SIGKILL");
	server = await Server.start("legacy");
	box = server.sandbox(box.id);
	const listed = await server.ok("list");
	assert(listed.sandboxes.length === 0 && listed.warnings[0].includes(box.id));
	const paused = await box.ok("info");
	assert.deepEqual([paused.state, paused.expiresAt, paused.metadata], ["paused", undefined, made.metadata]);
	assert.deepEqual(ephrun(...emptyProject(), "ls").sessions.map((item) => [item.state, item.stops_ms]), [["paused", undefined]]);
	await box.ok("resume", { timeoutMs: HOUR });
	assert.deepEqual((await box.ok("process_list")).processes.map((item) => item.pid), [pid]);
	await box.ok("pause");
	ephrun("shutdown");
	await box.fails("exec", { command: "true" }, /is paused/);
	await box.ok("resume", { timeoutMs: HOUR });
	assert.equal(await box.sh("cat work"), "kept\n");

	// A second server in this directory has the same sandboxes, and one elsewhere has none of them.
	const twin = await Server.start("sdk");
	assert.deepEqual(await twin.ids(), [box.id]);
	const place = emptyProject();
	mkdirSync(`${process.env.HOME}/elsewhere`);
	const stranger = await Server.start("sdk", ["-C", `${process.env.HOME}/elsewhere`]);
	await stranger.fails("info", { sandboxId: box.id }, /not found/);

	// Expiry ends a command that is under way, and keeps the files.
	const cut = box.fails("exec", { command: "touch /tmp/begun; sleep 999", timeoutMs: 0 }, /the sandbox expired meanwhile/);
	await eventually(async () => (await box.ok("file_exists", { path: "/tmp/begun" })).exists);
	await cutShort(box);
	await cut;
	await box.fails("info", {}, /has expired/);
	assert.deepEqual([await twin.ids(), ephrun(...place, "ls").sessions], [[], []]);
	assert.match((await box.ok("resume", { timeoutMs: HOUR })).warnings[0], /had expired/);
	assert.equal(await box.sh("cat work"), "kept\n");
	await expire(box);

	// Neither age nor the budget deletes its work, though they do that of one which was killed.
	const settings = `${process.env.EPHRUN_HOME}/ephrun.conf`;
	const closed = () => ephrun(...place, "ls", "--closed").sessions.map((item) => [item.name, item.closed_as, item.expires_ms]);
	writeFileSync(settings, "[store]\nkeep_closed = 1ms\nclosed_budget = 1\n");
	const lapsed = await server.create();
	await expire(lapsed);
	await lapsed.ok("kill");
	await eventually(async () => (await (await server.create()).ok("kill")) && !closed().some(([name]) => name === lapsed.id));
	assert.deepEqual(closed()[0], [box.id, "expired", undefined]);
	const last = await server.create();
	await cutShort(last);
	await eventually(() => ephrun(...place, "ls").sessions[0].state === "stopped");
	assert.match((await server.ok("list")).warnings[0], /that have expired hold .* 'ephrun --sandbox \w+ gc'/);
	await box.ok("resume", { timeoutMs: HOUR });
	assert(ephrun(...place, "gc").sessions.includes(last.id));
	writeFileSync(settings, "");

	// One that nobody asks about is closed when the next is made.
	const forgotten = await server.create();
	await cutShort(forgotten);
	const isStopped = (item) => item.name === forgotten.id && item.state === "stopped";
	await eventually(() => ephrun(...place, "ls").sessions.some(isStopped));
	const next = await server.create();
	assert.deepEqual(ephrun(...place, "ls").sessions.map((item) => item.name), [box.id, next.id]);

	// A fork is the user's, and has no timeout.
	ephrun(...place, "fork", next.id, "copy");
	assert.equal((await server.ok("info", { sandboxId: "copy" })).expiresAt, undefined);

	// Only the user brings back one that was killed, by the command in the hint.
	assert.equal((await twin.ok("kill", { sandboxId: box.id })).text, `Sandbox "${box.id}" terminated successfully.`);
	const { error } = await box.fails("resume", {}, /not found\. It was killed/);
	execSync(error.hint.match(/'(ephrun .*)'/)[1], { stdio: "ignore" });
	assert.equal(await box.sh("cat work"), "kept\n");
	assert.equal((await box.ok("info")).expiresAt, undefined);
	await Promise.all([server, twin, stranger].map(({ client }) => client.close()));
}

async function grants() {
	const project = process.cwd();
	const flags = ["--checkout", project, "--ttl", "1h", "--template", "python=base", "--template", "absent", "--env", "X=given"];
	run("ephrun", "run", "-s", "mine", "--", "true");
	process.chdir("/");
	const server = await Server.start("sdk", flags);
	const made = await server.ok("create", { templateId: "python", timeoutMs: 24 * HOUR, network: "host", sandbox_id: "x" });
	const box = server.sandbox(made.sandboxId);

	assert.deepEqual([made.templateId, made.network], ["python", "its own loopback only"]);
	assert.match(made.hint, /--net open/);
	assert.match(made.warnings.join(), /'network', so that was ignored.*allows it 1h/);
	assert.equal(Date.parse(made.expiresAt) - Date.parse(made.createdAt), HOUR);
	assert.equal((await box.ok("pause")).expiresAt, made.expiresAt);
	assert.equal((await box.ok("resume", { timeoutMs: 24 * HOUR })).expiresAt, made.expiresAt);
	await server.fails("create", { templateId: "other" }, /choose from base, python, absent.*--template/);
	await server.fails("create", { templateId: "absent" }, /no image/);
	await server.fails("create", { metadata: { long: "x".repeat(20000) } }, /at most 16/);

	assert.deepEqual(await server.ids(), [box.id]);
	await server.fails("kill", { sandboxId: "mine" }, /not found/);
	assert.equal(await box.sh("echo $X; git ls-files"), `given\n${run("git", "-C", project, "ls-files")}\n`);
	await box.ok("file_write", { path: "/home/user/new.txt", content: "new\n" });
	assert(!existsSync(`${project}/new.txt`));
	ephrun("-C", project, "publish", box.id, "--apply");
	assert.equal(readFileSync(`${project}/new.txt`, "utf8"), "new\n");

	// Past --ttl no tool brings it back, and it must not pass for a running one after the attempt.
	const brief = await Server.start("sdk", ["--ttl", "1s"]);
	let aged;
	await eventually(async () => (aged = (await brief.call("create")).sandboxId));
	await eventually(async () => (await brief.ids()).length === 0);
	await brief.fails("resume", { sandboxId: aged }, /is over\nhint: .* extend /);
	await brief.fails("exec", { sandboxId: aged, command: "true" }, /has expired/);
	assert.deepEqual(await brief.ids(), []);
	await brief.ok("kill", { sandboxId: aged });
	await Promise.all([server, brief].map(({ client }) => client.close()));
}

async function cancel() {
	const server = await Server.start("sdk");
	const box = await server.create();
	const controller = new AbortController();
	const request = { name: "sandbox_exec", arguments: { sandboxId: box.id, command: "sleep 999", timeoutMs: 0 } };
	const long = assert.rejects(server.client.callTool(request, undefined, { signal: controller.signal }));

	await eventually(async () => (await box.ok("process_list")).processes.length === 1);
	controller.abort();
	await long;
	await eventually(async () => (await box.ok("process_list")).processes.length === 0);

	// The cancel is read before the first of the tool's calls can have been answered.
	const lines = [
		{ id: 1, method: "tools/call", params: { name: "sandbox_kill", arguments: { sandboxId: box.id } } },
		{ method: "notifications/cancelled", params: { requestId: 1 } },
		{ id: 2, method: "tools/call", params: { name: "sandbox_list" } },
	];
	const input = lines.map((line) => `${JSON.stringify({ jsonrpc: "2.0", ...line })}\n`).join("");
	assert.equal(JSON.parse(execFileSync("ephrun", ["mcp", "--set", "e2b"], { input })).id, 2);
	assert.deepEqual(await server.ids(), [box.id]);
	await server.client.close();
}

function makeOrigin(root) {
	execSync(`git init -q --bare -b main origin.git && git init -q -b main seed && cd seed
		echo 'echo $(($1 - $2))' >add.sh && git add . && git commit -qm one
		echo '[ "$(sh add.sh 2 3)" = 5 ]' >test.sh && git add . && git commit -qm two
		git push -q ../origin.git main`, { cwd: root });
	return (...args) => run("git", "-C", `${root}/origin.git`, ...args);
}

async function repositories() {
	const root = `${process.env.HOME}/forge`;
	mkdirSync(root);
	const origin = makeOrigin(root);
	const port = await serveGit(root, "made-up-token");
	const repoUrl = `http://127.0.0.1:${port}/origin.git`;
	const flags = ["--host-port", `${port}`, "--env", "TOKEN", "--login", `http://127.0.0.1:${port}=TOKEN`];
	const server = await Server.start("modern", flags, { TOKEN: "made-up-token" });
	const box = await server.create();
	const repoPath = "/home/user/repo";
	const git = (name, args) => box.ok(`git_${name}`, { repoPath, ...args });

	const cloned = await box.ok("git_clone", { repoUrl });
	assert.deepEqual([cloned.path, cloned.branch, cloned.depth], [repoPath, "default", 1]);
	assert.equal((await box.ok("git_clone", { repoUrl, path: HOSTILE, branch: "main", depth: 0 })).depth, "full");
	assert.equal(await box.sh("git -C repo rev-list --count HEAD; git -C a*/ rev-list --count HEAD"), "1\n2\n");
	await box.fails("exec", { command: "sh test.sh", cwd: repoPath }, /"exitCode":1/);
	assert.equal((await git("branch", { action: "create", branchName: "fix" })).text, 'Branch "fix" created.');
	await box.ok("file_write", { path: `${repoPath}/add.sh`, content: "echo $(($1 + $2))\n" });
	await box.ok("file_write", { path: `${repoPath}/${HOSTILE}`, content: "" });
	await box.sh("sh test.sh", { cwd: repoPath });
	assert.deepEqual(JSON.parse((await git("status")).text), {
		currentBranch: "fix", ahead: 0, behind: 0, detached: false,
		fileStatus: [
			{ name: "add.sh", status: "modified", indexStatus: " ", workingTreeStatus: "M", staged: false },
			{ name: HOSTILE, status: "untracked", indexStatus: "?", workingTreeStatus: "?", staged: false },
		],
		isClean: false, hasChanges: true, hasStaged: false, hasUntracked: true, hasConflicts: false,
		totalCount: 2, stagedCount: 0, unstagedCount: 2, untrackedCount: 1, conflictCount: 0,
	});
	await git("commit", { message: HOSTILE, files: ["add.sh"], authorName: "Test", authorEmail: "test@example.com" });
	assert.equal((await git("push")).remote, "origin");
	assert.equal(origin("log", "-1", "--name-only", "--format=%an %ae %s", "fix"), `Test test@example.com ${HOSTILE}\n\nadd.sh`);
	assert.equal(await box.sh("git -C repo config branch.fix.merge"), "refs/heads/fix\n");
	assert.deepEqual(JSON.parse((await git("branch", { action: "list" })).text), { branches: ["fix", "main"], currentBranch: "fix" });

	// Git in a command has the login too, and no file has the token.
	await box.sh("git push origin fix:by-command && ! grep -rs made-up-token ~ $GIT_CONFIG_GLOBAL /tmp", { cwd: repoPath });
	assert.equal(origin("rev-parse", "by-command"), origin("rev-parse", "fix"));

	origin("branch", "-f", "main", "fix");
	await git("branch", { action: "checkout", branchName: "main" });
	await git("pull");
	assert.equal((await git("status")).upstream, "origin/main");
	await box.sh("sh test.sh", { cwd: repoPath });
	await box.fails("git_branch", { repoPath, action: "checkout" }, /branchName is required/);
	await box.fails("git_branch", { repoPath, action: "create", branchName: "--help" }, /^Error: /);
	await box.fails("git_clone", { repoUrl: "--upload-pack=touch pwned", path: "other" }, /^Error: /);
	assert.equal(await box.sh("find . -name pwned"), "");

	await box.fails("git_status", { repoPath: "/tmp" }, /make one with sandbox_git_clone or sandbox_git_init$/);

	// Where git knows of no author, a commit still works.
	await box.ok("git_init", { path: "/home/user/fresh" });
	await git("branch", { repoPath: "fresh", action: "create", branchName: "trunk" });
	await box.sh("touch file; git config user.name ''; git config user.email ''", { cwd: "/home/user/fresh" });
	assert.equal((await git("commit", { repoPath: "/home/user/fresh", message: "first" })).filesStaged, "all");
	assert.equal(await box.sh("git -C fresh log --format=%an trunk"), "Sandbox\n");

	// The session's own gateway refuses this name, and the warning has both cures.
	const strict = await Server.start("sdk", ["--net", "restricted"]);
	const held = await strict.create();
	for (const [name, args] of [["git_clone", { repoUrl: "https://forge.test/a" }], ["exec", { command: "git ls-remote https://forge.test/a" }]]) {
		const warning = (await held.fails(name, args, /./)).warnings.find((text) => text.includes("forge.test"));
		assert.match(warning, new RegExp(`'ephrun --sandbox \\w+ allow ${held.id} forge.test.*'--allow forge.test`));
	}
	await Promise.all([server, strict].map(({ client }) => client.close()));
	await handedToken();
	await withheldToken(root, port, origin);
}

// Git is only asked what it would send, and reaches no server.
async function handedToken() {
	const server = await Server.start("sdk", ["--env", "GITHUB_TOKEN"], { GITHUB_TOKEN: "made-up" });
	const { sandboxId, gitAuth } = await server.ok("create");
	const ask = (host) => ({ sandboxId, command: `echo url=https://${host} | GIT_TERMINAL_PROMPT=0 git credential fill` });

	assert.equal(gitAuth, "configured");
	assert.match((await server.ok("exec", ask("github.com"))).stdout, /^password=made-up$/m);
	await server.fails("exec", ask("forge.test"), /could not read Username/);
	await server.client.close();
}

async function withheldToken(root, port, origin) {
	const forge = `[forge forge.test]\nkind = github\nurl = http://127.0.0.1:${port}\nsecret = FORGE\n`;
	appendFileSync(`${process.env.EPHRUN_HOME}/ephrun.conf`, forge);
	execFileSync("ephrun", ["secret", "set", "FORGE", "--host", "127.0.0.1"], { input: "made-up-token" });
	symlinkSync(".", `${root}/acme`);
	const server = await Server.start("sdk", ["--repository", "forge.test/acme/origin"]);
	const box = await server.create();
	const repoPath = "/home/user/repo";

	await box.ok("git_clone", { repoUrl: "https://forge.test/acme/origin" });
	await box.ok("file_write", { path: "repo/more", content: "" });
	await box.ok("git_commit", { repoPath, message: "through the gateway" });
	await box.fails("git_push", { repoPath }, /ephrun\//);
	await box.ok("git_branch", { repoPath, action: "create", branchName: "ephrun/more" });
	await box.ok("git_push", { repoPath });
	assert.equal(origin("log", "-1", "--format=%s", "ephrun/more"), "through the gateway");
	await box.sh("git -C repo fetch origin fix && ! env | grep made-up-token");
	await server.client.close();
}

async function urls() {
	const server = await Server.start("sdk", ["--share"]);
	const box = await server.create();
	const bytes = Buffer.from([0, 255, 13, 10, 128]);
	const upload = async (url, name) => {
		const body = new FormData();
		body.set("file", new Blob([bytes]), name);
		const response = await fetch(url, { method: "POST", body });
		assert(response.ok, await response.text());
	};

	await box.ok("exec_background", { command: "python3 -m http.server 8000 -b 127.0.0.1" });
	await box.sh("echo served >page");
	const local = await box.ok("get_url", { port: 8000 });
	assert.deepEqual([local.url, local.port, local.public], [`http://${local.host}`, 8000, false]);
	assert.match(local.warnings[0], /^there is no public URL/);
	await eventually(() => fetch(`${local.plainUrl}/page`).then(async (page) => (await page.text()) === "served\n", () => false));

	const anywhere = await box.ok("upload_url");
	assert.equal(anywhere.destinationPath, "/home/user");
	await upload(anywhere.uploadUrl, "named.bin");
	await upload((await box.ok("upload_url", { path: `/home/user/in/${HOSTILE}` })).uploadUrl, "ignored.bin");
	for (const path of ["/home/user/named.bin", `/home/user/in/${HOSTILE}`]) {
		const { downloadUrl, filePath } = await box.ok("download_url", { path });
		assert.deepEqual([filePath, Buffer.from(await (await fetch(downloadUrl)).arrayBuffer())], [path, bytes]);
	}
	await box.fails("download_url", { path: "/home/user/in" }, /is a directory/);
	await box.fails("download_url", { path: "missing" }, /No such file/);

	// With sharing set up, only a server that was given --share makes a public URL.
	const socket = `${process.env.EPHRUN_HOME}/edge`;
	appendFileSync(`${process.env.EPHRUN_HOME}/ephrun.conf`, `[share]\ndomain = share.test\nlisten = ${socket}\n`);
	const modest = await Server.start("sdk");
	assert.equal((await modest.ok("get_url", { sandboxId: box.id, port: 8000, share: true })).url, local.url);
	assert.deepEqual(ephrun("share", "ls").shares, []);
	const shared = await box.ok("get_url", { port: 8000 });
	assert.deepEqual([shared.url, shared.public], [`https://${shared.host}`, true]);
	assert.equal(run("curl", "-qsf", "--unix-socket", socket, `http://${shared.host}/page`), "served");
	await box.ok("kill");
	assert.deepEqual(ephrun("share", "ls").shares, []);
	await Promise.all([server, modest].map(({ client }) => client.close()));
}

async function tenants() {
	const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
	const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
	const url = new URL(`${ephrun("serve", "--port", "0").url}/mcp?set=e2b`);
	const [first, second] = await Promise.all(["first", "second"].map(async (tenant) => {
		const { token } = ephrun("token", "create", tenant, "-g", "runtime", "-g", "management", "--tenant", tenant);
		const client = new Client({ name: "test", version: "1" });
		await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization: `Bearer ${token}` } } }));
		return Object.assign(new Server(), { client });
	}));
	const made = await first.ok("create", { timeoutMs: HOUR });
	const box = first.sandbox(made.sandboxId);

	assert.doesNotMatch(made.text, /--/, "it names flags that do not exist here");
	await box.ok("file_write", { path: "/home/user/repo/a", content: "a" });
	assert.equal(await box.sh("cat ~/repo/a"), "a");
	await box.ok("git_init", { path: "repo" });
	await box.ok("git_commit", { repoPath: "repo", message: "first" });
	await box.ok("process_kill", { pid: (await box.ok("exec_background", { command: "sleep 999" })).pid });
	await box.ok("pause");
	await box.ok("resume");
	assert.equal(await (await fetch((await box.ok("download_url", { path: "repo/a" })).downloadUrl)).text(), "a");
	assert.deepEqual([await first.ids(), await second.ids()], [[box.id], []]);
	await second.fails("kill", { sandboxId: box.id }, /not found/);
	await box.ok("kill");
	await Promise.all([first, second].map(({ client }) => client.close()));
}

await { schemas, work, lifecycle, grants, cancel, repositories, urls, tenants }[process.argv[2]]();

// Git's smart HTTP on loopback, for the repositories under one directory. A push needs the token.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

async function runBackend(root, request, body) {
	const url = new URL(request.url, "http://localhost");
	const backend = spawn("git", ["http-backend"], {
		stdio: ["pipe", "pipe", "inherit"],
		env: {
			PATH: process.env.PATH,
			GIT_PROJECT_ROOT: root,
			GIT_HTTP_EXPORT_ALL: "1",
			REMOTE_USER: "test",
			REQUEST_METHOD: request.method,
			PATH_INFO: url.pathname,
			QUERY_STRING: url.search.slice(1),
			CONTENT_TYPE: request.headers["content-type"] ?? "",
			HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
		},
	});
	backend.stdin.on("error", () => {}).end(body);
	return buffer(backend.stdout);
}

export async function serveGit(root, token) {
	const server = createServer(async (request, response) => {
		const login = Buffer.from(request.headers.authorization?.split(" ")[1] ?? "", "base64").toString();
		const body = await buffer(request);
		if (request.url.includes("git-receive-pack") && !login.endsWith(`:${token}`)) {
			response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
			return;
		}
		const output = await runBackend(root, request, body);
		const end = output.indexOf("\r\n\r\n");
		const lines = output.subarray(0, end).toString().split("\r\n");
		const { Status: status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
		response.writeHead(parseInt(status, 10), headers).end(output.subarray(end + 4));
	});
	await once(server.listen(0, "127.0.0.1").unref(), "listening");
	return server.address().port;
}

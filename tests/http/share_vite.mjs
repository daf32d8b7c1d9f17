// share_vite.mjs URL COMMAND...: opens Vite's page in Chromium, and sees the command's edit arrive without a reload.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const PATIENCE_MS = 240_000;
const [url, ...edit] = process.argv.slice(2);
const browser = await chromium.launch({
	executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
	// Nothing else has an address, so Vite's client cannot fall back on localhost.
	args: [`--host-resolver-rules=MAP ${new URL(url).hostname} 203.0.113.80, MAP * ~NOTFOUND`],
	timeout: PATIENCE_MS,
});
try {
	const page = await (await browser.newContext({ ignoreHTTPSErrors: true })).newPage();
	const sockets = [];

	page.setDefaultTimeout(PATIENCE_MS);
	page.on("websocket", (socket) => sockets.push(new URL(socket.url()).origin));
	await Promise.all([page.waitForEvent("console", (line) => line.text() === "[vite] connected."), page.goto(url)]);
	await page.waitForFunction("document.title === 'first'");
	await page.evaluate("window.notReloaded = true");

	// Vite's watcher may start later than its server.
	const editor = setInterval(() => execFileSync(edit[0], edit.slice(1)), 1000);
	await page.waitForFunction("document.title === 'second'").finally(() => clearInterval(editor));
	assert.equal(await page.evaluate("window.notReloaded"), true);
	assert.deepEqual(sockets, [url.replace("https:", "wss:")]);
} finally {
	await browser.close();
}

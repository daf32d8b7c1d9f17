// Sessions at work: live output, previews, the allow button, and the keyboard.
import assert from "node:assert/strict";

import { DESKTOP, PHONE, scrollsSideways, visit } from "./browser.mjs";
import {
	MARKUP,
	assertOnlyText,
	ephrun,
	follow,
	heading,
	inside,
	press,
	pressAndConfirm,
	query,
	region,
	sees,
	seesNo,
	sessionNames,
} from "./steps.mjs";

const SERVER = `
	mkfifo /tmp/say
	python3 -m http.server 3000 >/dev/null 2>&1 &
	seq 1500; printf '%s\\n\\033[31mred\\033[0m\\n' "$1"
	while :; do cat /tmp/say; done`;

async function followsOutput(page) {
	ephrun("run", "-s", "web", "--detach", "--", "sh", "-c", SERVER, "sh", MARKUP);
	await follow(page, "Sessions");
	await follow(page, "web");
	const output = region(page, "Output");
	await sees(output, MARKUP);
	await sees(output, "\\e[31mred\\e[0m");
	await sees(output, "502 earlier lines");
	await assertOnlyText(page);
	await page.getByLabel("Hide escape codes").check();
	await output.getByText("red", { exact: true }).waitFor();
	const atEnd = () => output.evaluate((log) => log.scrollHeight - log.scrollTop - log.clientHeight < 2);
	assert.ok(await atEnd());

	// More output leaves a reader where they are, with what they have selected.
	const line = output.getByText("1000", { exact: true });
	await line.selectText();
	const place = () =>
		line.evaluate(
			(element) => element.getBoundingClientRect().top - element.parentElement.getBoundingClientRect().top,
		);
	const before = await place();
	inside("web", "printf 'one\\ntwo\\nhalf a' >/tmp/say");
	await sees(output, "half a");
	inside("web", "echo ' line' >/tmp/say");
	await sees(output, "half a line");
	assert.equal(await page.evaluate(() => getSelection().toString().trim()), "1000");
	assert.ok(Math.abs((await place()) - before) < 3);

	await region(page, "Resources").locator(".edge").first().waitFor({ state: "attached" });
	await press(page, "Link :3000");
	const href = await page.getByRole("link", { name: "Open :3000" }).getAttribute("href");
	assert.equal(href, query("port", "web", "3000").url);

	await page.setViewportSize(PHONE);
	assert.equal(await scrollsSideways(page), false);
	await page.setViewportSize(DESKTOP);
	await pressAndConfirm(page, "Stop…");
	await seesNo(page, "Stop…");
	assert.deepEqual(query("ps", "web").commands, []);
}

async function allowsBlockedHosts(page) {
	await follow(page, "Network");
	await sees(page, "No connection is blocked");
	ephrun("run", "-s", "fetch", "--net", "restricted", "--", "sh", "-c", "getent hosts packages.example.test || true");
	await pressAndConfirm(page, "Allow packages.example.test for fetch", "Allow");
	await sees(page, "No connection is blocked");
	assert.deepEqual(query("allow", "fetch").allow, ["packages.example.test"]);
	await pressAndConfirm(page, "Remove packages.example.test from fetch", "Remove");
	await page.getByRole("button", { name: "Allow packages.example.test for fetch" }).waitFor();
	assert.deepEqual(query("allow", "fetch").allow, []);
	ephrun("discard", "--all");
}

async function worksByKeyboard(page, { base }) {
	const { keyboard } = page;
	const focused = () => page.evaluate(() => document.activeElement.textContent);

	inside("other", "true");
	inside("typed", "echo by keyboard >typed.txt");
	await visit(page, `${base}/layers`);
	await page.reload();
	await heading(page, "Layers");
	await keyboard.press("Tab");
	assert.equal(await focused(), "Skip to the page");
	await keyboard.press("Enter");
	await keyboard.press("Tab");
	assert.equal(await focused(), "Free disk space…");
	assert.equal(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), "solid");

	await keyboard.press("?");
	await sees(page.getByRole("dialog"), "Next, previous item");
	await keyboard.press("Escape");
	await page.locator("dialog").waitFor({ state: "detached" });
	await keyboard.type("gs");
	await heading(page, "Sessions");
	await sees(page, "other");
	await keyboard.type("/typed");
	await seesNo(page, "other");
	await keyboard.press("Tab");
	assert.equal(await focused(), "typed");
	await keyboard.press("Enter");
	await heading(page, "typed");
	await keyboard.press("2");
	await sees(page, "1 file changed");
	await keyboard.press("j");
	assert.match(await focused(), /^typed\.txt/);
	await keyboard.press("p");
	await keyboard.type("A draft, and no shortcut");
	await keyboard.press("Enter");
	await heading(page, "Apply");
	await keyboard.press("a");
	await keyboard.press("Tab");
	await keyboard.press("Enter");
	await sees(page, "Your checkout is up to date");
	assert.equal(query("history").revisions[0].message, "A draft, and no shortcut");
	assert.deepEqual(sessionNames(), ["other"]);

	const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
	const light = await background();
	await keyboard.type("tt");
	assert.notEqual(await background(), light);
}

/** The answers are those of an owner whose worker has gone; e2e/remote.cases has the real thing. */
async function tellsOfALostNode(page, { base }) {
	const isListing = (url) => url.pathname.endsWith("/api/v1/ls");
	inside("far", "echo work >far.txt");
	await page.route(isListing, async (route) => {
		const json = await (await route.fetch()).json();
		for (const session of json.sessions.filter(({ name }) => name === "far"))
			Object.assign(session, { node: "big", unreachable: true });
		await route.fulfill({ json });
	});
	await visit(page, "#/");
	await sees(region(page, "Needs you"), "The node big does not answer");
	await visit(page, "#/sessions");
	await sees(page, "on big");
	await sees(page, "unreachable");
	await visit(page, `${base}/sessions/far/changes`);
	await sees(page, "ephrun node recover big --force");
	await seesNo(page, "Publish…");
	await page.unrouteAll({ behavior: "wait" });
	ephrun("discard", "far");
}

export const scenarios = [followsOutput, allowsBlockedHosts, worksByKeyboard, tellsOfALostNode];

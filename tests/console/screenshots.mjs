// screenshots.mjs DIRECTORY [PAGE...]: the pages of demo.sh's project, on a desktop and a phone, light and dark.
import assert from "node:assert/strict";

import { DESKTOP, PHONE, launch, scrollsSideways, visit, watchedProfile } from "./browser.mjs";
import { press, pressAndConfirm, query, sees } from "./steps.mjs";

const [directory, ...chosen] = process.argv.slice(2);
const { url, sandbox_id: sandbox } = query("console");
const base = `#/sandboxes/${sandbox}`;
const asking = query("mission ls", "--status", "needs_you").missions[0].id;

/** A name, an address, and what to do there first. */
const PAGES = [
	["board", "#/"],
	["launch", "#/", (page) => press(page, "New mission…").then(() => sees(page, "Start a mission"))],
	["project", "#/projects/payments"],
	["mission", `#/missions/${asking}`],
	["sessions", "#/sessions"],
	["session", `${base}/sessions/dev-server`],
	["review", `${base}/sessions/fix-login/changes`],
	["publish", `${base}/sessions/fix-login/changes`, (page) => press(page, "Publish…")],
	[
		"refused",
		`${base}/sessions/remember-me/changes`,
		async (page) => {
			await pressAndConfirm(page, "Publish…");
			await sees(page, "The publish was refused");
		},
	],
	[
		"conflict",
		`${base}/sessions/remember-me/changes`,
		async (page) => {
			await press(page, "Update from head");
			await sees(page, "to settle");
		},
	],
	["apply", `${base}/apply`],
	["history", `${base}/history`],
	["revision", `${base}/history/3`],
	["files", `${base}/files`],
	["blame", `${base}/blame/src/auth.js`],
	["layers", `${base}/layers`],
	["network", "#/network"],
	["closed", `${base}/sessions/short-sessions`],
	["shortcuts", "#/network", (page) => page.keyboard.press("?")],
	["sign-in", "#/", (page) => pressAndConfirm(page, "Sign out")],
];

const faults = [];
const browser = await launch();
try {
	const page = await (await watchedProfile(browser, new URL(url).origin, faults)).newPage();
	await page.goto(url);
	await sees(page, "Needs you");
	// The picture of the README, docs/console.png.
	await page.setViewportSize({ width: 1180, height: 994 });
	await page.screenshot({ path: `${directory}/console.png`, caret: "initial" });
	for (const [name, hash, prepare] of PAGES.filter(([each]) => chosen.length === 0 || chosen.includes(each))) {
		await visit(page, hash);
		assert.equal(await page.getByText("Try again").count(), 0, `${name} did not load`);
		await prepare?.(page);
		for (const [device, size] of Object.entries({ phone: PHONE, desktop: DESKTOP })) {
			await page.setViewportSize(size);
			if (await scrollsSideways(page)) faults.push(`${name} is too wide for a ${device}`);
			// A window as tall as the page keeps the fixed bars where they belong.
			await page.setViewportSize({
				...size,
				height: await page.evaluate(() => document.documentElement.scrollHeight),
			});
			for (const colorScheme of ["dark", "light"]) {
				await page.emulateMedia({ colorScheme });
				await page.screenshot({ path: `${directory}/${name}-${device}-${colorScheme}.png`, caret: "initial" });
			}
		}
		await page.keyboard.press("Escape");
	}
	assert.deepEqual(faults, []);
} finally {
	await browser.close();
}

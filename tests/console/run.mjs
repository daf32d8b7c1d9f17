// run.mjs [SCENARIO...]: drives the console of the current project, in one browser. tests/e2e/console.cases runs it.
import assert from "node:assert/strict";

import * as access from "./access.mjs";
import * as board from "./board.mjs";
import { holdTimers, launch, watchedProfile } from "./browser.mjs";
import * as review from "./review.mjs";
import * as sessions from "./sessions.mjs";
import { assertOnlyText, heading, query } from "./steps.mjs";

const TOAST_MS = 6000;

const scenarios = [...review.scenarios, ...sessions.scenarios, ...board.scenarios, ...access.scenarios];
const chosen = process.argv.slice(2);

const { url, sandbox_id: sandbox } = query("console");
const { origin } = new URL(url);
const faults = [];
const browser = await launch();
const page = await (await watchedProfile(browser, origin, faults)).newPage();

try {
	// Good news stays, however slow the machine is to look for it.
	await holdTimers(page, TOAST_MS);
	await page.goto(url);
	await heading(page, "Board");
	assert.equal(page.url(), `${origin}/#/`, "the token has left the address bar");
	for (const scenario of scenarios.filter(({ name }) => chosen.length === 0 || chosen.includes(name))) {
		console.log(scenario.name);
		await scenario(page, { base: `#/sandboxes/${sandbox}`, origin, url, faults });
		await assertOnlyText(page);
		await page.keyboard.press("Escape");
		assert.deepEqual(faults, []);
	}
} catch (error) {
	// The runner shows only the end of a failed case's output.
	const shown = (await page.locator("body").innerText()).replace(/\s*\n\s*/g, " | ").slice(0, 3000);
	console.error(`${error.stack}\nAt ${page.url()}: ${shown}\nFaults: ${faults.join("; ") || "none"}`);
	process.exitCode = 1;
} finally {
	await browser.close();
}

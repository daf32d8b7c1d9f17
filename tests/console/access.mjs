// Tokens, tabs, restarts, and the page's own policy.
import assert from "node:assert/strict";

import { holdTimers, visit } from "./browser.mjs";
import { ephrun, follow, heading, inside, press, query, sees, seesNo } from "./steps.mjs";

const POLL_MS = 10_000;

const isLive = (page) => sees(page.locator(".connection"), "Live");

async function refusesMarkup(page, { origin, faults }) {
	assert.equal(
		await page.evaluate(() => {
			try {
				document.createElement("p").innerHTML = "<b>";
				return "taken";
			} catch (error) {
				return error.name;
			}
		}),
		"TypeError",
	);
	// This also shows that a breach would be noticed.
	assert.match(faults.splice(0).join(), /TrustedHTML/);

	const first = await fetch(`${origin}/console/main.js`);
	assert.match(first.headers.get("content-security-policy"), /^default-src 'none'.*frame-ancestors 'none'/);
	assert.match(await first.text(), /^\/\/ Starts the console/);
	assert.equal((await fetch(first.url, { headers: { "If-None-Match": first.headers.get("etag") } })).status, 304);
	assert.equal((await fetch(`${origin}/console/missing.js`)).status, 404);
}

async function sharesOneStreamAndRecovers(page, { origin }) {
	const tab = await page.context().newPage();
	let streams = 0;
	tab.on("request", (request) => (streams += request.url().endsWith("/api/events")));
	await tab.goto(`${origin}/#/sessions`);
	await isLive(tab);
	assert.equal(streams, 0);
	// The other tab takes the stream over. With no polling, only its word can refresh this one.
	await holdTimers(page, POLL_MS);
	await page.goto("about:blank");
	await page.goto(`${origin}/#/sessions`);
	await isLive(page);
	await heading(page, "Sessions");
	inside("after-handover", "true");
	await sees(page, "after-handover");
	assert.equal(streams, 1);
	await tab.close();

	process.kill(query("daemon").pid, "SIGKILL");
	await sees(page.locator(".connection"), "Reconnecting");
	await sees(page, "No connection; trying again");
	await sees(page, "after-handover");
	inside("after-crash", "true");
	await sees(page, "after-crash");
	await isLive(page);
	await seesNo(page, "No connection; trying again");
}

async function copesWithTokens(page, { base, origin, tokenId }) {
	// A link with a wrong token does not cost the user their own.
	await page.goto(`${origin}/#token=ephrun_wrong`);
	await sees(page, "the former one stays");
	await heading(page, "Board");
	await page.keyboard.press("Escape");

	ephrun("token", "rm", tokenId);
	await sees(page, "The token has expired, was revoked");
	await page.getByLabel("Or paste").fill(ephrun("token", "create", "watcher", "--group", "observability"));
	await press(page, "Sign in");
	await sees(page, "Left out: project");
	await seesNo(page, "Nothing needs you");
	await follow(page, "Layers");
	await press(page, "Squash");
	await sees(page.getByRole("alert"), "management");
	await visit(page, `${base}/apply`);
	await sees(page, "Your token does not reach this page");

	await press(page, "Sign out");
	await page.getByRole("dialog").getByRole("button", { name: "Sign out" }).click();
	await heading(page, "Sign in to ephrun");
	assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage)), /ephrun_/);
}

export const scenarios = [refusesMarkup, sharesOneStreamAndRecovers, copesWithTokens];

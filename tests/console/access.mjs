// Tokens, tabs, restarts, and the page's own policy.
import assert from "node:assert/strict";

import { holdTimers, visit } from "./browser.mjs";
import { ephrun, follow, heading, press, query, sees, seesNo } from "./steps.mjs";

/** Of the Files page. It is far longer than any rest between two loads, which must not be held. */
const POLL_MS = 60_000;

const publishFile = (name) => ephrun("run", "--publish", "--", "touch", name);
const isLive = (page) => sees(page.locator(".connection"), "Live");

async function refusesMarkup(page, { faults }) {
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
}

async function sharesOneStreamAndRecovers(page, { base, origin }) {
	const tab = await page.context().newPage();
	let streams = 0;
	tab.on("request", (request) => (streams += request.url().endsWith("/api/events")));
	await tab.goto(`${origin}/#/sessions`);
	await isLive(tab);
	assert.equal(streams, 0);
	// The other tab takes the stream over. With no polling, only its word can refresh this one.
	await holdTimers(page, POLL_MS - 1000, POLL_MS + 1);
	await page.goto("about:blank");
	await page.goto(`${origin}/${base}/files`);
	await isLive(page);
	await heading(page, "Files");
	publishFile("after-handover");
	await sees(page, "after-handover");
	assert.equal(streams, 1);
	await tab.close();

	process.kill(query("daemon").pid, "SIGKILL");
	await sees(page.locator(".connection"), "Reconnecting");
	await sees(page, "No connection; trying again");
	await sees(page, "after-handover");
	publishFile("after-crash");
	await sees(page, "after-crash");
	await isLive(page);
	await seesNo(page, "No connection; trying again");
}

async function copesWithTokens(page, { base, url }) {
	// The address that the history keeps is of no more use, and does not cost the user their own token.
	await page.goto(url);
	await sees(page, "you are still signed in");
	await heading(page, "Board");
	await page.keyboard.press("Escape");

	const { tokens } = query("token ls");
	assert.equal(tokens.length, 1);
	ephrun("token", "rm", tokens[0].id);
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

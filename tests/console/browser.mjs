// The machine's Chromium, headless and kept off the network, with pages that report whatever goes wrong in them.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

const { chromium } = createRequire(`${process.env.NODE_MODULES}/`)("playwright-core");

/** It only ends a run that has failed. */
const PATIENCE_MS = 1000 * Number(process.env.PATIENCE_SECONDS ?? 90);
const FLAGS = [
	"--disable-gpu",
	"--disable-quic",
	"--no-first-run",
	"--disable-background-networking",
	"--disable-component-update",
	"--disable-sync",
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost",
];

export const DESKTOP = { width: 1280, height: 860 };
export const PHONE = { width: 360, height: 740 };

export function launch() {
	const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
	return chromium.launch({ executablePath, args: FLAGS, timeout: PATIENCE_MS });
}

/** A profile of its own. Each script error, breach of the page's policy and request to another origin goes to `faults`. */
export async function watchedProfile(browser, origin, faults, options) {
	const profile = await browser.newContext({ viewport: DESKTOP, ...options });

	profile.setDefaultTimeout(PATIENCE_MS);
	profile.on("weberror", (event) => faults.push(event.error().stack));
	profile.on("dialog", (dialog) => {
		faults.push(`a script opened a dialog: ${dialog.message()}`);
		dialog.dismiss();
	});
	profile.on("request", (request) => {
		if (new URL(request.url()).origin !== origin) faults.push(`a request for ${request.url()}`);
	});
	profile.on("response", (response) => {
		if (response.status() >= 400 && !response.url().includes("/api/")) faults.push(`no ${response.url()}`);
	});
	// Chromium logs each breach as an error. So it does each call that the API refuses, which is no fault.
	profile.on("console", (message) => {
		if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
			faults.push(message.text());
	});
	return profile;
}

/** From the next load on, the page's timers whose length is in that range never fire. */
export const holdTimers = (page, shortestMs, longestMs = shortestMs) =>
	page.addInitScript(
		([shortest, longest]) => {
			const real = setTimeout;
			window.setTimeout = (run, delay) => real(delay >= shortest && delay <= longest ? () => {} : run, delay);
		},
		[shortestMs, longestMs],
	);

/** Goes to an address of the console, and waits until its page has loaded. */
export async function visit(page, hash) {
	await page.evaluate((wanted) => {
		if (location.hash === wanted) return null;
		location.hash = wanted;
		return new Promise((resolve) => addEventListener("hashchange", () => resolve(null), { once: true }));
	}, hash);
	await page.locator("main:not([aria-busy]) h1").waitFor();
}

export const scrollsSideways = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);

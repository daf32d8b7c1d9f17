// What the scenarios are written in: the command line on one side, and the page as a user finds things on the other.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

/** It would run a script, load a picture from outside and end any element around it, if it were taken for markup. */
export const MARKUP = `"></code><img src=//outside.test/x onerror=alert(1)><b id=injected>`;
/** The same for a file's name, which has no slash. It also turns its own end around. */
export const MARKED_NAME = `<img src=x onerror=alert(1)> "é" \u202egpj.sh`;
export const MARKED_NAME_SHOWN = MARKED_NAME.replace("\u202e", "<U+202E>");

export const ephrun = (...words) =>
	execFileSync("ephrun", words, { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] }).trim();
export const query = (command, ...words) => JSON.parse(ephrun(...command.split(" "), "--json", ...words));
/** The script gets `words` as $1 and so on. */
export const inside = (session, script, ...words) =>
	ephrun("run", "-s", session, "--", "sh", "-ec", script, "sh", ...words);
export const sessionNames = () => query("ls").sessions.map(({ name }) => name);

export const sees = (scope, text) => scope.getByText(text).first().waitFor();
export const seesNo = (scope, text) => scope.getByText(text).first().waitFor({ state: "detached" });
export const heading = (page, name) => page.getByRole("heading", { level: 1, name, exact: true }).waitFor();
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const follow = (scope, name) => scope.getByRole("link", { name, exact: true }).first().click();
/** A button that is still at work on its last press would ignore this one. */
export const press = (scope, name) =>
	scope.getByRole("button", { name, exact: true }).and(scope.locator(":not([aria-busy])")).first().click();

/** Presses a button that asks first, and then the dialog's. */
export async function pressAndConfirm(page, name, confirm = name.replace("…", "")) {
	await press(page, name);
	await page.getByRole("dialog").getByRole("button", { name: confirm, exact: true }).click();
}

export async function assertOnlyText(page) {
	assert.equal(
		await page.locator("img:not([src$='/icon.svg']), #injected, a:not([href^='#/'], [href^='http://'])").count(),
		0,
	);
	// eslint-disable-next-line no-control-regex
	assert.doesNotMatch(await page.locator("body").textContent(), /[\x1b\u202e]/);
}

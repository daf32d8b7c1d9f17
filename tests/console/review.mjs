// From a session's changes to the checkout: review, conflict, publish, apply, history.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

import { visit } from "./browser.mjs";
import {
	MARKED_NAME,
	MARKED_NAME_SHOWN,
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

const content = (name) => readFileSync(name, "utf8");
const fileCard = (page, name) => page.locator(".file", { has: page.locator("summary", { hasText: name }) });

async function reviewsPublishesAndApplies(page, { base }) {
	await sees(page, "Nothing needs you");
	inside(
		"first",
		`sed -i 's/^50$/fifty/' numbers.txt; printf '%s\\n' "$2" '-- a' >"$1"; mv src/two.txt 'src/2 b.txt'`,
		MARKED_NAME,
		MARKUP,
	);
	inside("second", "sed -i 's/^50$/half/' numbers.txt; echo extra >extra.txt");
	await follow(region(page, "Needs you"), "first");

	assert.deepEqual(await fileCard(page, "numbers.txt").locator("del, ins").first().textContent(), "50");
	assert.deepEqual(await fileCard(page, MARKED_NAME_SHOWN).locator("ins").allTextContents(), [MARKUP, "-- a"]);
	await sees(fileCard(page, "src/two.txt → src/2 b.txt"), "Its content is the same.");
	await sees(region(page, "Overlaps"), "numbers.txt was also changed by second");
	await assertOnlyText(page);

	// What has not been read is not published.
	await press(page, "Publish…");
	inside("first", "echo unread >late.txt");
	await page.getByLabel("Message").fill(MARKUP);
	await page.keyboard.press("Enter");
	await sees(page, "the changes are no longer those on this page");
	assert.equal(query("history").revisions.length, 1);
	await page.keyboard.press("Escape");
	await press(page, "Show the latest");
	await sees(fileCard(page, "late.txt"), "unread");

	// Nor is what comes between the console's last look and its call.
	await page.route(
		"**/api/v1/publish",
		(route) => {
			inside("first", "echo slipped >>late.txt");
			return route.continue();
		},
		{ times: 1 },
	);
	await pressAndConfirm(page, "Publish…");
	await sees(page, "no longer those that were reviewed");
	await press(page, "Show the latest");
	await sees(fileCard(page, "late.txt"), "slipped");

	await page.getByLabel("Include late.txt").uncheck();
	await pressAndConfirm(page, "Publish 3 of 4…", "Publish");
	await sees(page, "Published first as revision 2");
	assert.deepEqual(
		query("status", "first").changes.map(({ path }) => path),
		["late.txt"],
	);
	assert.equal(query("history").revisions[0].message, MARKUP);

	await pressAndConfirm(page, "Discard…");
	await sees(page, "This session was discarded");
	assert.deepEqual(sessionNames(), ["second"]);
	await press(page, "Restore");
	await sees(fileCard(page, "late.txt"), "unread");
	ephrun("discard", "first");

	await visit(page, `${base}/apply`);
	assert.equal(existsSync(MARKED_NAME), false);
	await pressAndConfirm(page, "Apply…");
	await sees(page, "Your checkout is up to date");
	assert.equal(content(MARKED_NAME), `${MARKUP}\n-- a\n`);
}

async function settlesConflicts(page) {
	await visit(page, "#/");
	await follow(region(page, "Needs you"), "Resolve");
	await sees(page, "This collides with head");
	await pressAndConfirm(page, "Publish…");
	await sees(page.getByRole("alert"), "numbers.txt:50 was also changed by first");
	await press(page, "Update from head");
	await sees(fileCard(page, "numbers.txt"), "<<<<<<< session");
	await follow(page, "Board");
	await sees(region(page, "Needs you"), "has conflict markers");
	await follow(page, "Resolve");
	await sees(page, "<<<<<<< session");
	await pressAndConfirm(page, "Keep the session's…", "Keep the session's version");
	await seesNo(page, "<<<<<<< session");
	await pressAndConfirm(page, "Publish…");
	await heading(page, "Apply");
	assert.deepEqual(sessionNames(), []);

	// Meanwhile the user has changed the same line.
	writeFileSync("numbers.txt", content("numbers.txt").replace("fifty", "mine"));
	await pressAndConfirm(page, "Apply…");
	await sees(page, "Your edits collide with this work");
	assert.match(content("numbers.txt"), /^mine$/m);
	await page.keyboard.press("Escape");
	await pressAndConfirm(page, "Take head's…", "Take head's version");
	await sees(page, "Your checkout is up to date");
	assert.match(content("numbers.txt"), /^49\nhalf\n51$/m);
	assert.equal(content("extra.txt"), "extra\n");
}

async function showsHistoryAndUndoes(page) {
	await follow(page, "History");
	await follow(page, MARKUP);
	await heading(page, MARKUP);
	await follow(fileCard(page, MARKED_NAME_SHOWN), "Blame");
	await heading(page, MARKED_NAME_SHOWN);
	await sees(page.locator(".range", { hasText: "first" }), MARKUP);
	await assertOnlyText(page);

	await follow(page, "Files");
	await follow(page, "numbers.txt");
	await sees(page.locator(".range", { hasText: "second" }), "half");
	assert.deepEqual(await page.locator(".author a").allTextContents(), ["checkout", "second", "checkout"]);
	await follow(page, "second");
	await pressAndConfirm(page, "Undo…");
	await sees(page, "takes back revision 3");
	assert.match(ephrun("diff"), /^-half\n\+fifty$/m);

	await follow(page, "Layers");
	await press(page, "Squash");
	await sees(page, /Head went from \d+ layers? to 1/);
	await sees(page, "in 1 layer");
}

async function showsOtherRefusals(page, { base }) {
	// Revision 2 has been built upon.
	await visit(page, `${base}/history/2`);
	ephrun("run", "--publish", "--", "sed", "-i", "s/fifty/50.0/", "numbers.txt");
	await pressAndConfirm(page, "Undo…");
	await press(page, "Settle it in a new session");
	await heading(page, "undo-2");
	await press(page, "Update from head");
	await pressAndConfirm(page, "Take the update back…", "Take it back");
	await sees(page, "This collides with head");
	ephrun("discard", "undo-2");

	inside("tidy", "git checkout -q numbers.txt");
	ephrun("check", "--set", `echo '${MARKUP}'; false`);
	await visit(page, `${base}/sessions/tidy/changes`);
	await pressAndConfirm(page, "Publish…");
	await pressAndConfirm(page, "Publish anyway…");
	await page.getByLabel("The check's output").getByText(MARKUP).waitFor();
	ephrun("check", "--unset");
	ephrun("discard", "tidy");
}

async function boundsLargeDiffs(page, { base }) {
	inside(
		"large",
		`seq 30000 >a.txt; printf '%100000s\\n' buried >b.txt; printf '\\0\\1' >c.bin; echo "$2" >"$1"; chmod +x "$1"
		mkdir d e; echo x >e/.envrc; cd d; touch $(seq 148)`,
		"c\u0430t\u2215x ",
		"let \u3164 = 1\u{e0100}; \u05d0 - 1 > \u05d1; \u041e\u043a \u2764\ufe0f",
	);
	await visit(page, `${base}/sessions/large/changes`);
	await sees(page, "153 files changed");
	assert.equal(await page.locator(".file").count(), 100);
	assert.equal(await fileCard(page, "a.txt").locator(".line").count(), 500);
	await fileCard(page, "b.txt").getByText("98,000 more characters").click();
	await sees(fileCard(page, "b.txt"), "buried");
	const disguised = fileCard(page, "c<U+0430>t<U+2215>x\\x20");
	await sees(disguised, "executable");
	await sees(disguised, "let <U+3164> = 1<U+E0100>; \u05d0 - 1 > \u05d1; \u041e\u043a \u2764\ufe0f");
	const [first, second] = await disguised.locator("bdi").evaluateAll((all) => all.map((each) => each.offsetLeft));
	assert.ok(first < second);
	// The file that the host would run lies past those that are drawn.
	await press(page, "Publish…");
	await sees(page.getByRole("dialog"), "e/.envrc");
	await sees(page.getByRole("dialog"), "Not shown in full: a.txt, b.txt, c.bin and 53 more");
	await page.keyboard.press("Escape");
	await sees(fileCard(page, "c.bin"), "A binary file.");
	await page.getByText("Show more (53 files left)").click();
	assert.equal(await page.locator(".file").count(), 153);

	// Changes that go away do not make room for others that nobody has read.
	inside("large", "rm -r ./[a-e] ./[a-c].* c*x*");
	await page.keyboard.press("r");
	await sees(page, "No changes");
	inside("large", "echo other >a.txt");
	await page.keyboard.press("r");
	await sees(page, "There are newer changes");
	assert.equal(await page.locator(".file").count(), 0);
	await visit(page, "#/");
	ephrun("discard", "large");
}

export const scenarios = [
	reviewsPublishesAndApplies,
	settlesConflicts,
	showsHistoryAndUndoes,
	showsOtherRefusals,
	boundsLargeDiffs,
];

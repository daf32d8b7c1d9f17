// Projects and missions. The agent `sh` takes its prompt as a script.
import assert from "node:assert/strict";

import { visit } from "./browser.mjs";
import {
	MARKUP,
	assertOnlyText,
	ephrun,
	follow,
	heading,
	press,
	pressAndConfirm,
	query,
	region,
	sees,
	seesNo,
} from "./steps.mjs";

const LINK = "[click](javascript:alert(1))";

async function answersDecisions(page) {
	await visit(page, "#/");
	ephrun("project", "create", "shop", "--objective", MARKUP);
	ephrun("project", "plan", "shop", "api", "--title", "The API", "--accept", "test -e numbers.txt");
	ephrun("project", "decide", "shop", `Which ${MARKUP}?`, "--rationale", LINK);
	await sees(region(page, "Needs you"), LINK);

	// What arrives while the user types takes neither their text nor their place in it.
	const answer = page.getByLabel(`Answer to Which ${MARKUP}?`);
	await answer.fill("The one");
	await answer.evaluate((area) => area.setSelectionRange(4, 4));
	ephrun("project", "create", "blog");
	ephrun("project", "decide", "blog", "An earlier row?");
	await sees(region(page, "Needs you"), "An earlier row?");
	await assertOnlyText(page);
	await page.keyboard.type("second ");
	await page.keyboard.press("Control+Enter");
	await seesNo(page, LINK);
	assert.equal(query("project decisions", "shop").decisions[0].answer, "The second one");

	await follow(region(page, "Projects"), "shop");
	await sees(region(page, "Decided"), "The second one");
	await press(page, "Verify The API");
	await sees(region(page, "Tracks"), "satisfied");
	await page.getByLabel("Message to shop").fill(MARKUP);
	await press(page, "Send");
	await sees(region(page, "Messages"), MARKUP);
	assert.equal(query("project log", "shop").deliveries.findLast(({ from }) => from === "user").text, MARKUP);
	await press(page, "Edit the grant");
	await page.getByLabel("Budget in US dollars").fill("2.5");
	await page.keyboard.press("Enter");
	await sees(region(page, "Grant"), "$0.00 of $2.50");
	assert.equal(query("project grant", "shop").grant.budget_usd_millis, 2500);
}

async function steersMissions(page) {
	const prompt = `# ${MARKUP}\necho '${LINK}'; echo 'QUESTION: ${MARKUP}?'`;
	await visit(page, "#/");
	await press(page, "New mission…");
	await page.getByLabel("What should the agent do?").fill(prompt);
	await page.getByRole("combobox", { name: "Agent" }).selectOption("sh");
	await page.getByRole("combobox", { name: "Where" }).selectOption({ label: "Project shop" });
	// A refusal costs nothing that was typed.
	ephrun("project", "status", "shop", "paused");
	await press(page, "Start");
	await sees(page.getByRole("dialog"), "It was not started");
	ephrun("project", "status", "shop", "active");
	await press(page, "Start");
	await heading(page, `# ${MARKUP}`);
	const [{ id }] = query("mission ls", "--project", "shop").missions;
	await visit(page, "#/");
	await sees(region(page, "Needs you"), `${MARKUP}?`);
	await page
		.getByLabel(`Message to # ${MARKUP}`)
		.fill("test -e begun || { touch begun; echo at $((6 * 7)); sleep 1000; }");
	await press(page, "Send");
	await seesNo(region(page, "Needs you"), `${MARKUP}?`);

	await follow(page, "Sessions");
	await follow(region(page, "project"), `# ${MARKUP}`);
	await heading(page, `# ${MARKUP}`);
	await sees(region(page, "Events"), "at 42");
	await region(page, "Events").getByText(LINK, { exact: true }).waitFor();
	await assertOnlyText(page);
	await pressAndConfirm(page, "Cancel…", "Stop the agent");
	await press(page, "Resume");
	await sees(page.locator("main > header"), "completed");
	assert.equal(query("mission show", id).mission.turns, 3);
	await follow(page, "Review its changes");
	await sees(page, "An empty file.");
}

async function hasBoardWithoutMissions(page) {
	await visit(page, "#/");
	await region(page, "Needs you").waitFor();
	assert.equal(await page.locator("[role=alert], section[aria-label=Missions]").count(), 0);
}

export const scenarios = process.env.WITHOUT_MISSIONS ? [hasBoardWithoutMissions] : [answersDecisions, steersMissions];

// What the pages about missions and projects share.
import { h } from "../core/dom.js";
import { spending, words } from "../core/format.js";
import { links } from "../core/links.js";
import { action, perform, replyForm } from "./actions.js";
import { facts, itemLink, link, stateBadge, table, time } from "./basics.js";

/** @param {Api.Mission} mission */
export const isUnderway = ({ status }) => status === "active" || status === "pending";

/** @param {Api.Mission} mission */
export const canResume = ({ status }) => status === "failed" || status === "interrupted";

/** @param {Api.Mission} mission */
export const resumeButton = ({ id }) =>
	action("Resume", async () => {
		await perform("mission.resume", { mission_id: id });
		return "The mission goes on";
	});

/** @param {Api.Mission} mission */
export const messageForm = ({ id, title, reason }) =>
	replyForm(
		{
			label: `Message to ${title}`,
			placeholder: reason === "question" ? "Your answer" : "A follow-up for the agent",
			button: "Send",
		},
		async (text) => {
			await perform("mission.send", { mission_id: id, text });
			return "Sent";
		},
	);

/** @param {string} slug @param {Api.Decision} decision */
export const answerForm = (slug, { id, question }) =>
	replyForm({ label: `Answer to ${question}`, placeholder: "Your decision", button: "Answer" }, async (answer) => {
		await perform("project.answer", { slug, decision: id, answer });
		return "The decision is recorded";
	});

/** @param {Api.Mission[]} missions */
export const missionTable = (missions) =>
	table(
		["Mission", "Status", "Agent", "Updated"],
		missions.map((mission) => ({
			key: mission.id,
			cells: [
				[
					itemLink(links.mission(mission.id), mission.title),
					facts(
						mission.slug && link(links.project(mission.slug), mission.slug),
						mission.track,
						spending(mission.usage),
					),
				],
				[stateBadge(mission.status), mission.reason && h("span.muted", ` ${words(mission.reason)}`)],
				mission.agent,
				time(mission.updated_ms),
			],
		})),
	);

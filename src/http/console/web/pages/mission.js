// One mission: what its agent has said and done, and the ways to steer it.
import { read, readIfAble } from "../core/api.js";
import { h } from "../core/dom.js";
import { capitalized, count, sentence, spending, words } from "../core/format.js";
import { links } from "../core/links.js";
import { sandboxName } from "../core/sandboxes.js";
import { action, perform } from "../parts/actions.js";
import { hint, link, notice, pageHeader, properties, section, stateBadge, time } from "../parts/basics.js";
import { confirmed } from "../parts/dialog.js";
import { canResume, isUnderway, messageForm, resumeButton } from "../parts/missions.js";
import { transcriptFollower } from "../parts/transcript.js";

/** @param {Api.Mission} mission */
const cancelButton = ({ id }) =>
	action(
		"Cancel…",
		async () => {
			const text = "The agent is stopped, and nothing is published. Its files are kept, and you can resume it.";
			if (await confirmed("Cancel this mission?", text, "Stop the agent"))
				await perform("mission.cancel", { mission_id: id });
		},
		{ class: "danger" },
	);

/** @param {Api.Mission} mission */
function statusNotice({ status, reason, detail, hint: advice }) {
	if (!detail || status === "completed") return null;
	if (reason === "question") return notice("warn", "The agent asks", h("p.prose", detail));
	return notice(
		status === "failed" ? "bad" : "warn",
		capitalized(words(reason ?? status)),
		h("p.prose", sentence(detail)),
		advice && hint(advice),
	);
}

/** @param {Api.Mission} mission @param {Api.Session} [session] */
const details = (mission, session) =>
	properties([
		["Outcome", mission.status === "completed" && mission.detail ? sentence(mission.detail) : null],
		["Agent", [mission.agent, mission.model && `, ${mission.model}`]],
		["Track", mission.track],
		["Session", link(links.session(mission.sandbox_id, mission.session), mission.session)],
		["Node", session?.node && [session.node, session.unreachable && [" ", stateBadge("unreachable")]]],
		["Sandbox", sandboxName(mission.sandbox_id)],
		[
			"Published",
			mission.revision
				? link(links.revision(mission.sandbox_id, mission.revision), `Revision ${mission.revision}`)
				: null,
		],
		["Started", time(mission.created_ms)],
		["Turns", String(mission.turns)],
		["Spent", spending(mission.usage)],
		["Id", h("code", mission.id)],
	]);

/** @param {string} id @returns {Page<{mission: Api.Mission, session?: Api.Session}>} */
export function missionPage(id) {
	const transcript = transcriptFollower(id);

	return {
		title: `Mission ${id}`,
		everyMs: ({ mission }) => (isUnderway(mission) ? 1000 : 10_000),
		async load() {
			const { mission } = await read("mission.show", { mission_id: id });
			// Unlike `status`, this also answers while the session's node is away.
			const [open] = await Promise.all([readIfAble("ls", { sandbox_id: mission.sandbox_id }), transcript.load()]);
			return { mission, session: open?.sessions.find(({ name }) => name === mission.session) };
		},
		view: ({ mission, session }) => [
			pageHeader(mission.title, {
				above: [
					link(links.board, "Board"),
					mission.slug && [" / ", link(links.project(mission.slug), mission.slug)],
				],
				beside: stateBadge(mission.status),
				actions: [
					(isUnderway(mission) || mission.status === "needs_you") && cancelButton(mission),
					canResume(mission) && resumeButton(mission),
					!isUnderway(mission) &&
					Boolean(session?.changes) &&
						h("a.button.primary", { href: links.review(mission.sandbox_id, mission.session) },
							"Review its changes",
						),
				],
			}),
			statusNotice(mission),
			h("div.with-aside",
				section("Conversation",
					h("div.card.conversation",
						transcript.view(),
						mission.messages_waiting
							? h("p.remark", `${count(mission.messages_waiting, "message")} for its next turn`)
							: null,
						messageForm(mission),
					),
				),
				section("Details", details(mission, session)),
			),
		],
	};
}

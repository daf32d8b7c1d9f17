// The head of the board: all that waits for the user, with what holds up an agent first.
import { h } from "../core/dom.js";
import { capitalized, count, sentence, words } from "../core/format.js";
import { links } from "../core/links.js";
import { sandboxName } from "../core/sandboxes.js";
import { facts, itemLink, link, time } from "../parts/basics.js";
import { withoutParents } from "../parts/diff.js";
import { icon } from "../parts/icons.js";
import { answerForm, canResume, isUnderway, messageForm, resumeButton } from "../parts/missions.js";
import { allowButton } from "../parts/network.js";
import { headCollisions, overlapText } from "../parts/session.js";

/** @typedef {import("../parts/icons.js").IconName} IconName */
/** @typedef {import("./board.js").Board} Board */
/** @typedef {Board["sessions"][number]} Session */

/**
 * @param {string} key
 * @param {{tone: Tone, picture: IconName, title: Child, about: Child[], body?: Child, button?: Child}} need
 */
const item = (key, { tone, picture, title, about, body, button }) =>
	h("li", { key },
		h("span.emblem", { class: tone }, icon(picture)),
		h("div.grow", title, facts(...about), body),
		button,
	);

/** @param {string} href @param {string} label */
const go = (href, label) => h("a.button", { href }, label);

/** @param {Board["decisions"][number]} decision */
const decisionItem = (decision) =>
	item(`decision ${decision.slug} ${decision.id}`, {
		tone: "warn",
		picture: "question",
		title: itemLink(links.project(decision.slug), decision.question),
		about: ["Decision", decision.slug, time(Date.parse(decision.at))],
		body: [decision.rationale && h("p.prose", decision.rationale), answerForm(decision.slug, decision)],
	});

/** @param {Api.Mission} mission */
function missionItem(mission) {
	const asks = mission.reason === "question";
	const stopped = canResume(mission);
	return item(`mission ${mission.id}`, {
		tone: asks ? "warn" : "bad",
		picture: asks ? "message" : "alert",
		title: itemLink(links.mission(mission.id), mission.title),
		about: [
			asks ? "Question" : stopped ? capitalized(words(mission.status)) : "Publish refused",
			mission.slug,
			mission.agent,
			time(mission.updated_ms),
		],
		body: [
			mission.detail && h("p.prose", asks ? mission.detail : sentence(mission.detail)),
			asks && messageForm(mission),
		],
		button: stopped
			? resumeButton(mission)
			: !asks && go(links.review(mission.sandbox_id, mission.session), "Resolve"),
	});
}

/** @param {Session} session */
function blockedItem(session) {
	const [{ rule, host, time_ms: timeMs }, ...others] = session.blocked;
	return item(`blocked ${session.sandbox} ${session.name} ${rule}`, {
		tone: "warn",
		picture: "network",
		title: h("p.name", `${session.name} could not reach `, h("code", rule ?? host)),
		about: [
			"Blocked",
			sandboxName(session.sandbox),
			time(timeMs),
			others.length > 0 && link(links.network, `${others.length} more`),
		],
		button: rule && allowButton(session, rule, ""),
	});
}

/** @param {Session[]} sessions of one node */
function unreachableItem(sessions) {
	const [{ sandbox, name, node }] = sessions;
	return item(`unreachable ${node}`, {
		tone: "bad",
		picture: "network",
		title: itemLink(
			sessions.length > 1 ? links.sessions : links.session(sandbox, name),
			`The node ${node} does not answer`,
		),
		about: ["Unreachable", count(sessions.length, "session")],
	});
}

/** @param {Session} session @returns {Child} */
function collisionOf({ sandbox, overlaps, conflicts }) {
	const [overlap] = headCollisions(overlaps);
	return conflicts[0]?.message ?? (overlap && overlapText(sandbox, overlap));
}

/** @param {Session} session @param {Api.Mission | undefined} mission */
function reviewItem(session, mission) {
	const { sandbox, name, changes = 0 } = session;
	const collision = collisionOf(session);
	const href = links.review(sandbox, name);
	return item(`review ${sandbox} ${name}`, {
		tone: collision ? "bad" : "info",
		picture: collision ? "alert" : "diff",
		title: itemLink(href, mission?.title ?? name),
		about: [collision ? "Conflict" : "To review", sandboxName(sandbox), count(changes, "change")],
		body: collision && h("p.prose", collision),
		button: go(href, collision ? "Resolve" : "Review"),
	});
}

/** @param {Board["checkouts"][number]} checkout */
const applyItem = ({ sandbox, changes, conflicts }) =>
	item(`apply ${sandbox}`, {
		tone: conflicts.length ? "bad" : "good",
		picture: "apply",
		title: itemLink(
			links.apply(sandbox),
			conflicts.length ? "Your edits collide with published work" : "Published work is not in your checkout",
		),
		about: [
			conflicts.length ? "Conflict" : "To apply",
			sandboxName(sandbox),
			count(conflicts.length || withoutParents(changes).length, "file"),
		],
		button: go(links.apply(sandbox), conflicts.length ? "Resolve" : "Review"),
	});

/** @param {Board} board */
export function needs({ decisions, missions, sessions, checkouts }) {
	const all = missions?.all ?? [];
	/** @param {Api.Mission} mission @param {Session} session */
	const worksIn = (mission, session) => mission.sandbox_id === session.sandbox && mission.session === session.name;
	const missionOf = (/** @type {Session} */ session) => all.find((mission) => worksIn(mission, session));

	// One that stopped leaves the list when its session is closed. One that the user stopped was never on it.
	const waiting = all.filter(
		(mission) =>
			mission.status === "needs_you" ||
			(canResume(mission) &&
				mission.reason !== "cancelled" &&
				sessions.some((session) => worksIn(mission, session))),
	);
	const toReview = sessions.filter((session) => {
		const mission = missionOf(session);
		const busy = mission ? isUnderway(mission) || waiting.includes(mission) : session.state === "running";
		return session.changes && !session.publishing && !session.unreachable && !busy;
	});
	const lost = sessions.filter(({ unreachable }) => unreachable);
	const collides = (/** @type {Session} */ session) => (collisionOf(session) ? 1 : 0);

	return [
		...decisions.map(decisionItem),
		...waiting.map(missionItem),
		...[...new Set(lost.map(({ node }) => node))].map((node) =>
			unreachableItem(lost.filter((session) => session.node === node)),
		),
		...sessions.filter(({ blocked }) => blocked.length).map(blockedItem),
		...toReview.sort((a, b) => collides(b) - collides(a)).map((session) => reviewItem(session, missionOf(session))),
		...checkouts.filter(({ changes, conflicts }) => changes.length || conflicts.length).map(applyItem),
	];
}

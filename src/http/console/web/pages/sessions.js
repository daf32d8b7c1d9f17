// The sessions of all sandboxes.
import { readIfAble } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, size } from "../core/format.js";
import { links } from "../core/links.js";
import { refresh } from "../core/live.js";
import { sandboxName, sandboxes } from "../core/sandboxes.js";
import { acrossSandboxes, sessionsOf } from "../core/survey.js";
import {
	badge,
	empty,
	facts,
	filterBox,
	itemLink,
	link,
	moreButton,
	pageHeader,
	section,
	stateBadge,
	table,
	time,
} from "../parts/basics.js";
import { checkbox } from "../parts/dialog.js";
import { troubleNotices } from "../parts/failure.js";
import { sparkline } from "../parts/graph.js";
import { previewLink } from "../parts/previews.js";
import { restoreButton, stateOf } from "../parts/session.js";

const ROWS_STEP = 100;

/** @typedef {import("../core/survey.js").Placed & {use?: Api.Use, mission?: Api.Mission}} Row */

/** @param {Api.Sandbox} sandbox @returns {Promise<Row[]>} */
async function withUse(sandbox) {
	const sessions = await sessionsOf(sandbox);
	const usage = sessions.some(({ state }) => state === "running")
		? await readIfAble("resources", { sandbox_id: sandbox.id })
		: null;
	return sessions.map((session) => ({ ...session, use: usage?.sessions.find(({ name }) => name === session.name) }));
}

/** A mission's session is named by its id, which does not say what the agent is doing. */
async function loadOpen() {
	const [{ items, troubles }, latest] = await Promise.all([
		acrossSandboxes(withUse),
		readIfAble("mission.ls", { limit: ROWS_STEP }),
	]);
	/** @param {Row} row @returns {Row} */
	const withMission = (row) => ({
		...row,
		mission: latest?.missions.find(({ sandbox_id: id, session }) => id === row.sandbox && session === row.name),
	});
	return { items: items.map(withMission), troubles };
}

/** @param {Row} session */
function changesCell({ sandbox, name, changes, overlaps = [] }) {
	const collisions = overlaps.filter(({ collides }) => collides).length;
	if (!changes) return h("span.muted", "No changes");
	return h("div.actions",
		link(links.review(sandbox, name), count(changes, "change")),
		collisions
			? badge(count(collisions, "collision"), "bad")
			: overlaps.length > 0 && badge(count(overlaps.length, "overlap"), "warn"),
	);
}

/** @param {Row[]} sessions */
const openTable = (sessions) =>
	h("div.session-table",
		table(
			["Session", "State", "Changes", "Use", "Preview"],
			sessions.map((session) => ({
				key: session.name,
				cells: [
					[
						itemLink(links.session(session.sandbox, session.name), session.name),
						session.mission && facts(link(links.mission(session.mission.id), session.mission.title)),
						facts(time(session.created_ms), size(session.disk_bytes), session.node && `on ${session.node}`),
					],
					stateBadge(stateOf(session)),
					changesCell(session),
					session.use &&
						stateOf(session) === "running" &&
						h("div.use",
							sparkline(session.use.series, "cpu_percent"),
							`${session.use.cpu_percent}% · ${size(session.use.memory_bytes)}`,
						),
					session.ports?.length
						? h("div.actions",
								session.ports.map((port) => previewLink(session, port)),
							)
						: null,
				],
			})),
		),
	);

/** @param {Row[]} sessions */
const closedTable = (sessions) =>
	table(
		["Session", "Closed as", "Expires", ""],
		sessions.map((session) => ({
			key: `${session.sandbox} ${session.name}`,
			cells: [
				[h("p.name", session.name), facts(sandboxName(session.sandbox), time(session.closed_ms ?? 0))],
				stateBadge(session.closed_as ?? "closed"),
				session.expires_ms ? time(session.expires_ms) : null,
				restoreButton(session, { class: "small", "aria-label": `Restore ${session.name}`, "data-item": true }),
			],
		})),
	);

/**
 * Newest first. Only the last of each name can be restored.
 * @param {Row[]} closed
 */
const restorable = (closed) =>
	[
		...new Map(
			closed
				.toSorted((a, b) => (a.closed_ms ?? 0) - (b.closed_ms ?? 0))
				.map((session) => [`${session.sandbox} ${session.name}`, session]),
		).values(),
	].reverse();

export function sessionsPage() {
	const filter = filterBox("Filter sessions");
	let withClosed = false;
	let rows = ROWS_STEP;

	const load = async () => ({
		...(await loadOpen()),
		closed: withClosed ? restorable((await acrossSandboxes((sandbox) => sessionsOf(sandbox, true))).items) : null,
	});
	/** @param {Row} session */
	function passes(session) {
		const { name, node, sandbox, mission } = session;
		return filter.passes(name, stateOf(session), node, sandboxName(sandbox), mission?.title);
	}
	/** @param {Row[]} sessions @param {(sessions: Row[]) => View} tableOf */
	const bounded = (sessions, tableOf) => [
		tableOf(sessions.slice(0, rows)),
		sessions.length > rows &&
			h("div.card",
				moreButton(`Show more (${sessions.length - rows} left)`, () => {
					rows += ROWS_STEP;
				}),
			),
	];

	/** @type {Page<Awaited<ReturnType<typeof load>>>} */
	const page = {
		title: "Sessions",
		everyMs: ({ items }) => (items.some(({ state }) => state === "running") ? 3000 : 10_000),
		load,
		view: ({ items, troubles, closed }) => [
			pageHeader("Sessions", {
				actions: [
					checkbox("Show closed", {
						onchange: ({ target }) => {
							withClosed = target.checked;
							refresh();
						},
					}),
					filter.view(),
				],
			}),
			troubleNotices(troubles),
			items.length + troubles.length === 0 &&
				empty(
					"sessions",
					"No session is open",
					"A session is a private copy of your project.",
					"ephrun run -s try -- make test",
				),
			items.length > 0 && !items.some(passes) && h("p.muted", "No open session matches."),
			sandboxes.map(({ id, checkout }) => {
				const sessions = items.filter((session) => session.sandbox === id && passes(session));
				return (
					sessions.length > 0 &&
					section(sandboxName(id), bounded(sessions, openTable), h("code.muted", checkout))
				);
			}),
			closed &&
				section("Closed",
					closed.some(passes)
						? bounded(closed.filter(passes), closedTable)
						: h("p.muted", "None to restore."),
				),
		],
	};
	return page;
}

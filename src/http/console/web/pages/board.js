// The board: what needs the user, then the projects, then the missions.
import { readIfAble, readPages } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, spending } from "../core/format.js";
import { links } from "../core/links.js";
import { refresh } from "../core/live.js";
import { sandboxName } from "../core/sandboxes.js";
import { acrossSandboxes, sessionsOf, withBlocked, withConflicts } from "../core/survey.js";
import {
	badge,
	empty,
	facts,
	filterBox,
	itemLink,
	meter,
	moreButton,
	pageHeader,
	section,
	stateBadge,
} from "../parts/basics.js";
import { troubleNotices } from "../parts/failure.js";
import { launchButton } from "../parts/launch.js";
import { isUnderway, missionTable } from "../parts/missions.js";
import { stateOf } from "../parts/session.js";
import { needs } from "./needs.js";

const MISSIONS_STEP = 30;

/** @typedef {Awaited<ReturnType<typeof loadBoard>>} Board */

/** @param {Api.Project[]} projects */
async function openDecisions(projects) {
	const lists = await Promise.all(
		projects
			.filter(({ counts }) => counts.open_decisions)
			.map(async ({ slug }) =>
				(await readPages("project.decisions", { slug, status: "open" }))
					.flatMap((page) => page.decisions)
					.reverse()
					.map((decision) => ({ ...decision, slug })),
			),
	);
	return lists.flat();
}

/** @param {number} wanted how many of the latest missions; those that are underway or need the user come too */
async function loadMissions(wanted) {
	const latest = await readIfAble("mission.ls", { limit: MISSIONS_STEP });
	if (!latest) return null;
	let { missions, next_after: after } = latest;
	while (after && missions.length < wanted) {
		const page = await readIfAble("mission.ls", { limit: MISSIONS_STEP, after });
		missions = [...missions, ...(page?.missions ?? [])];
		after = page?.next_after;
	}
	const older = await Promise.all(
		(after ? ["needs_you", "active"] : []).map((status) => readIfAble("mission.ls", { status })),
	);
	const all = [...missions, ...older.flatMap((page) => page?.missions ?? [])];
	return { all: [...new Map(all.map((mission) => [mission.id, mission])).values()], more: Boolean(after) };
}

/** @param {number} missionsWanted */
async function loadBoard(missionsWanted) {
	const [projects, missions, sessions, checkouts] = await Promise.all([
		readPages("project.ls").then((pages) => pages.flatMap((page) => page.projects)),
		loadMissions(missionsWanted),
		acrossSandboxes((sandbox) => sessionsOf(sandbox).then(withBlocked).then(withConflicts)),
		acrossSandboxes(async ({ id, checkout }) => {
			const status = checkout ? await readIfAble("status", { sandbox_id: id }) : null;
			return status ? [{ ...status, sandbox: id }] : [];
		}),
	]);
	return {
		projects,
		missions,
		sessions: sessions.items,
		checkouts: checkouts.items,
		decisions: await openDecisions(projects),
		troubles: [
			...new Map(
				[...checkouts.troubles, ...sessions.troubles].map((trouble) => [trouble.sandbox, trouble]),
			).values(),
		],
	};
}

/** @param {Api.Project} project */
function projectCard({ slug, mode, objective, blocker, counts, usage, sandbox_id: sandbox }) {
	const progress = `${counts.satisfied} of ${count(counts.tasks, "track")}`;
	return h("li.card.project", { key: slug },
		h("div.title-line",
			itemLink(links.project(slug), slug),
			mode !== "active" && stateBadge(mode),
			h("span.muted.end", sandboxName(sandbox)),
		),
		h("p.grow", objective || h("span.muted", "No objective yet")),
		blocker && h("p.blocker", blocker),
		counts.tasks > 0 && meter(counts.satisfied, counts.tasks, `${progress} satisfied`),
		facts(
			counts.tasks > 0 ? progress : "No tracks",
			counts.active > 0 && `${counts.active} at work`,
			spending(usage),
		),
	);
}

/** @returns {Page<Board>} */
export function boardPage() {
	const filter = filterBox("Filter missions");
	let missionsWanted = MISSIONS_STEP;

	/** @param {NonNullable<Board["missions"]>} missions */
	function missionsSection({ all, more }) {
		if (all.length === 0)
			return section("Missions",
				empty(
					"message",
					"No missions yet",
					"A mission is an agent that works unattended.",
					"ephrun mission start --agent claude 'Fix the failing test'",
				),
			);
		const shown = all
			.filter(({ title, status, slug, agent, id }) => filter.passes(title, status, slug, agent, id))
			.sort((a, b) => Number(isUnderway(b)) - Number(isUnderway(a)));
		return section("Missions",
			[
				shown.length > 0 ? missionTable(shown) : h("p.muted", "None of these missions matches."),
				more &&
					h("div.card",
						moreButton("Show older missions", () => {
							missionsWanted += MISSIONS_STEP;
							refresh();
						}),
					),
			],
			filter.view(),
		);
	}

	return {
		title: "Board",
		load: () => loadBoard(missionsWanted),
		view(board) {
			const items = needs(board);
			const isWhole = board.troubles.length === 0;
			const running = board.sessions.filter((session) => stateOf(session) === "running").length;
			return [
				pageHeader("Board", {
					below: isWhole && facts(`${count(board.sessions.length, "session")} open`, `${running} running`),
					actions: board.missions && launchButton(),
				}),
				troubleNotices(board.troubles),
				(isWhole || items.length > 0) &&
					section("Needs you",
						items.length > 0
							? h("ul.card.needs", items)
							: empty("check", "Nothing needs you", "Questions, conflicts and work to review come here."),
						items.length > 0 && badge(String(items.length), "warn"),
					),
				board.projects.length > 0 && section("Projects", h("ul.projects", board.projects.map(projectCard))),
				board.missions && missionsSection(board.missions),
			];
		},
	};
}

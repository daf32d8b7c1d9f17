// One project: its decisions, its tracks, its missions and its grant.
import { read, readPages } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { links } from "../core/links.js";
import { sandboxName } from "../core/sandboxes.js";
import { action, perform } from "../parts/actions.js";
import { badge, empty, facts, link, notice, pageHeader, section, stateBadge, table, time } from "../parts/basics.js";
import { launchButton, placesOf } from "../parts/launch.js";
import { answerForm, missionTable } from "../parts/missions.js";
import { conversationFollower } from "./conversation.js";
import { grantSection } from "./grant.js";

/** @param {string} slug */
async function loadProject(slug) {
	const [shown, tracks, open, answered, missions] = await Promise.all([
		read("project.show", { slug }),
		readPages("project.tasks", { slug }),
		readPages("project.decisions", { slug, status: "open" }),
		read("project.decisions", { slug, status: "answered" }),
		read("mission.ls", { slug }),
	]);
	return {
		...shown,
		answered,
		missions,
		tracks: tracks.flatMap((page) => page.tasks),
		open: open.flatMap((page) => page.decisions),
	};
}

/** @param {string} slug @param {Api.Decision[]} decisions */
const decisionList = (slug, decisions) =>
	h("ul.card.rows",
		decisions.map((decision) =>
			h("li", { key: decision.id },
				h("div.grow",
					h("p.name", decision.question),
					facts(time(Date.parse(decision.at))),
					decision.rationale && h("p.prose", decision.rationale),
					decision.status === "open" ? answerForm(slug, decision) : h("p.prose.answer", decision.answer),
				),
			),
		),
	);

/** @param {Api.Project} project @param {Api.Track} track */
function evidence(project, { verifying, problem, receipt }) {
	if (verifying) return badge("verifying", "info");
	if (problem || !receipt) return problem ?? h("span.muted", "None yet");
	return [
		receipt.passed ? "Passed on " : `Exit ${receipt.exit_code} on `,
		link(links.revision(project.sandbox_id, receipt.revision), `revision ${receipt.revision}`),
	];
}

/** @param {Api.Project} project @param {Api.Track[]} tracks */
const trackTable = (project, tracks) =>
	table(
		["Track", "State", "Evidence", ""],
		tracks.map((track) => ({
			key: track.task_key,
			cells: [
				[
					h("p.name", track.title),
					facts(
						track.acceptance_command && h("code", track.acceptance_command),
						track.depends_on.length > 0 && `after ${track.depends_on.join(", ")}`,
						track.mission_id && link(links.mission(track.mission_id), count(track.attempts, "attempt")),
					),
				],
				stateBadge(track.state),
				evidence(project, track),
				track.acceptance_command &&
					action(
						"Verify",
						async () => {
							await perform("project.verify", {
								slug: project.slug,
								task_key: track.task_key,
								timeout_ms: 1,
							});
						},
						{ class: "small", "aria-label": `Verify ${track.title}` },
					),
			],
		})),
	);

/** @param {Api.Project} project */
const modeButton = ({ slug, mode }) =>
	action(mode === "active" ? "Pause" : "Make active", async () => {
		await perform("project.status", { slug, mode: mode === "active" ? "paused" : "active" });
		return mode === "active" ? "Paused: no new turn begins" : "The project is active";
	});

/** @param {string} slug @returns {Page<Awaited<ReturnType<typeof loadProject>>>} */
export function projectPage(slug) {
	const conversation = conversationFollower(slug);

	return {
		title: slug,
		async load() {
			const loaded = await loadProject(slug);
			await conversation.load();
			return loaded;
		},
		view: ({ project, controller, tracks, open, answered, missions }) => [
			pageHeader(project.slug, {
				above: [link(links.board, "Board"), " / ", sandboxName(project.sandbox_id)],
				beside: stateBadge(project.mode),
				below: [
					project.objective && h("p.prose", project.objective),
					facts(project.next_action && `Next: ${project.next_action}`),
				],
				actions: [modeButton(project), project.mode !== "paused" && launchButton(placesOf(project, tracks))],
			}),
			project.blocker && notice("warn", "Blocked", h("p.prose", project.blocker)),
			h("div.with-aside",
				h("div.sections",
					open.length > 0 && section("Open decisions", decisionList(slug, open)),
					section("Tracks",
						tracks.length > 0
							? trackTable(project, tracks)
							: empty(
									"check",
									"No tracks yet",
									"A track is done when its command passes.",
									`ephrun project plan ${slug} api --accept 'make test'`,
								),
					),
					conversation.view(controller),
					missions.missions.length > 0 &&
						section("Missions",
							missionTable(missions.missions.map((mission) => ({ ...mission, slug: undefined }))),
							missions.next_after && h("span.muted", "the latest"),
						),
					answered.decisions.length > 0 &&
						section("Decided",
							decisionList(slug, answered.decisions),
							answered.next_after && h("span.muted", "the latest"),
						),
				),
				grantSection(project),
			),
		],
	};
}

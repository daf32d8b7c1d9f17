// The button and the form that start a mission.
import { detailsOf, readIfAble, readPages } from "../core/api.js";
import { h } from "../core/dom.js";
import { links } from "../core/links.js";
import { chosenSandbox, sandboxName, sandboxes } from "../core/sandboxes.js";
import { recall, remember } from "../core/stored.js";
import { action, perform } from "./actions.js";
import { ask, field } from "./dialog.js";
import { failureNotice } from "./failure.js";

/** @typedef {{label: string, params: Api.Params}} Place */

/** @param {Api.Project} project @returns {Place} */
const inProject = ({ slug, sandbox_id: id }) => ({ label: `Project ${slug}`, params: { slug, sandbox_id: id } });

/** @returns {Promise<Place[]>} the sidebar's sandbox first */
async function allPlaces() {
	const first = chosenSandbox();
	return [
		...sandboxes
			.toSorted((a, b) => Number(b === first) - Number(a === first))
			.map(({ id }) => ({ label: `${sandboxName(id)}, in no project`, params: { sandbox_id: id } })),
		...(await readPages("project.ls")).flatMap((page) => page.projects).map(inProject),
	];
}

/** @param {Api.Project} project @param {Api.Track[]} tracks @returns {Place[]} */
export const placesOf = (project, tracks) => [
	inProject(project),
	...tracks
		.filter(({ state }) => state !== "blocked")
		.map(({ task_key: track, title }) => ({
			label: `Track: ${title}`,
			params: { ...inProject(project).params, track },
		})),
];

/** @param {Api.Profile[] | undefined} profiles none if the token may not list them @param {string | null} wanted */
function agentControl(profiles, wanted) {
	if (!profiles) return h("input", { name: "agent", required: true, initial: { value: wanted ?? "" } });
	const chosen = profiles.find(({ name }) => name === wanted) ?? profiles.find(({ installed }) => installed);
	return h("select", { name: "agent" },
		profiles.map(({ name, installed }) =>
			h("option", { value: name, selected: name === chosen?.name }, installed ? name : `${name} (not found)`),
		),
	);
}

/** The prompt outlasts a slip onto Escape. */
let draft = "";

const promptControl = () =>
	h("textarea", {
		name: "prompt",
		rows: 5,
		required: true,
		initial: { value: draft },
		oninput: ({ target }) => (draft = target.value),
	});

/**
 * A refusal brings the form back as it was.
 * @param {Place[]} places
 */
async function start(places) {
	const profiles = (await readIfAble("profiles"))?.profiles;
	/** @type {Record<string, string> | null} */
	let answer = null;
	/** @type {Api.Failure | null} */
	let refusal = null;

	for (;;) {
		answer = await ask({
			title: "Start a mission",
			confirm: "Start",
			body: [
				refusal && failureNotice("It was not started", refusal),
				field("What should the agent do?", promptControl()),
				field("Agent", agentControl(profiles, answer?.agent ?? recall("agent"))),
				field("Where",
					h("select", { name: "place", initial: { value: answer?.place ?? "0" } },
						places.map(({ label }, i) => h("option", { value: i }, label)),
					),
				),
				h("p.muted", "Its work waits for your review, unless its project's grant lets it publish."),
			],
		});
		if (!answer) return;
		const { agent, prompt, place } = answer;
		try {
			const { mission } = await perform("mission.start", { ...places[Number(place)].params, agent, prompt });
			draft = "";
			remember("agent", agent);
			location.hash = links.mission(mission.id);
			return;
		} catch (error) {
			refusal = detailsOf(error);
		}
	}
}

/** @param {Place[]} [places] by default, every sandbox and project */
export const launchButton = (places) =>
	sandboxes.length > 0 &&
	action("New mission…", async () => start(places ?? (await allPlaces())), {
		class: "primary beside",
		"aria-keyshortcuts": "m",
	});

// A session at work: its commands and their output, its use of resources, its ports, overlaps and network.
import { read, readIfAble } from "../core/api.js";
import { h } from "../core/dom.js";
import { commandLine, duration } from "../core/format.js";
import { redraw, refresh } from "../core/live.js";
import { userIsReading } from "../core/logs.js";
import { recall, remember } from "../core/stored.js";
import { withBlocked } from "../core/survey.js";
import { clip, oneLine } from "../core/text.js";
import { action, perform } from "../parts/actions.js";
import { badge, empty, section, time } from "../parts/basics.js";
import { checkbox, confirmed } from "../parts/dialog.js";
import { WINDOW_MS, graphs } from "../parts/graph.js";
import { REACH, connectionList } from "../parts/network.js";
import { outputFollower } from "../parts/output.js";
import { previewSection } from "../parts/previews.js";
import { closedNotice, discardButton, overlapList, requireSession, sessionHeader, targetOf } from "../parts/session.js";

const COMMANDS_MAX = 100;

/** @typedef {import("../core/survey.js").Placed} Placed */

/** @param {Api.Command} command */
function outcome({ state, exit_code: status, timed_out: timedOut }) {
	if (state === "running") return badge("running", "good");
	return timedOut ? badge("timed out", "bad") : badge(`exit ${status}`, status ? "bad" : "plain");
}

/** @param {Placed} session */
const pauseButton = (session) =>
	!session.unreachable &&
	(session.state === "running" || session.state === "paused") &&
	action(session.state === "paused" ? "Resume" : "Pause", async () => {
		await perform(session.state === "paused" ? "resume" : "pause", targetOf(session));
	});

/** @param {string} sandbox @param {Api.Command} command */
const stopButton = (sandbox, { id }) =>
	action(
		"Stop…",
		async () => {
			if (
				await confirmed(
					`Stop ${id}?`,
					"It and all that it started get SIGTERM. The session's files stay.",
					"Stop",
				)
			)
				await perform("kill", { sandbox_id: sandbox, command: id });
		},
		{ class: "small danger" },
	);

/** @param {string} sandbox @param {string} name */
export function sessionPage(sandbox, name) {
	/** @type {string | null} The id of the command that the user picked. */
	let chosen = null;
	/** @type {ReturnType<typeof outputFollower> | null} */
	let output = null;

	/** @type {string | undefined} */
	let newest;

	/**
	 * Without a choice, a new command takes the place of one that has ended, unless the user is reading that.
	 * @param {Api.Command[]} commands newest first
	 */
	function commandToShow(commands) {
		const present = commands.find(({ id }) => id === (chosen ?? output?.id));
		const isNews = newest !== commands[0]?.id;
		newest = commands[0]?.id;
		if (present && (chosen || !isNews || present.state === "running" || userIsReading())) return present;
		return commands.find(({ state }) => state === "running") ?? commands.at(0);
	}

	/** @param {Api.Command[]} commands */
	async function loadOutput(commands) {
		const command = commandToShow(commands);
		if (!command) return null;
		if (output?.id !== command.id) output = outputFollower(sandbox, command.id);
		await output.load();
		return { command, view: output.view };
	}

	async function load() {
		const found = await requireSession(sandbox, name);
		if (found.state === "closed")
			return { session: { ...found, blocked: [] }, commands: [], use: null, sharing: null, shown: null };
		const [[session], { commands: all }, use, sharing] = await Promise.all([
			withBlocked([found]),
			read("ps", { sandbox_id: sandbox, session: name, all: true }),
			found.unreachable ? null : readIfAble("cgroup", { sandbox_id: sandbox, scope: name, window_ms: WINDOW_MS }),
			readIfAble("share.ls"),
		]);
		const commands = all.reverse().filter(({ state }, i) => i < COMMANDS_MAX || state === "running");
		return { session, commands, use, sharing, shown: await loadOutput(commands) };
	}

	/** @param {Api.Command[]} commands @param {{command: Api.Command, view: () => View}} shown */
	const terminal = (commands, { command, view }) =>
		h("div.card.terminal",
			h("div.bar",
				h("select",
					{
						"aria-label": "Command",
						onchange: ({ target }) => {
							chosen = target.value;
							refresh();
						},
					},
					commands.map(({ id, argv }) =>
						h("option", { key: id, value: id, selected: id === command.id },
							`${id}  ${clip(oneLine(commandLine(argv)), 200)}`,
						),
					),
				),
				outcome(command),
				h("span.muted",
					command.ended_ms
						? `took ${duration(command.ended_ms - command.started_ms)}`
						: time(command.started_ms),
				),
				command.state === "running" && stopButton(sandbox, command),
			),
			view(),
		);

	const escapesChoice = () =>
		h("div.end",
			checkbox("Hide escape codes", {
				checked: recall("escapes") === "hide",
				onchange: ({ target }) => {
					remember("escapes", target.checked ? "hide" : null);
					redraw();
				},
			}),
		);

	/** @type {Page<Awaited<ReturnType<typeof load>>>} */
	const page = {
		title: name,
		everyMs: ({ session }) => (session.state === "running" ? 1000 : 10_000),
		load,
		view: ({ session, commands, use, sharing, shown }) => [
			sessionHeader(session, "activity", [pauseButton(session), discardButton(session)]),
			session.state === "closed"
				? closedNotice(session)
				: [
						section("Commands",
							shown
								? terminal(commands, shown)
								: empty(
										"sessions",
										"No command has run here",
										"Its output will be shown as it comes.",
										`ephrun run -s ${name} -- make test`,
									),
							shown && escapesChoice(),
						),
						use && section("Resources", graphs(use)),
						session.overlaps?.length ? section("Overlaps", overlapList(sandbox, session.overlaps)) : null,
						h("div.halves",
							previewSection(session, sharing),
							section("Network",
								connectionList(session),
								h("span.muted", REACH[session.network ?? "deny"]),
							),
						),
					],
		],
	};
	return page;
}

// One revision: what it did to head, and the way to take that back.
import { detailsOf, read } from "../core/api.js";
import { h } from "../core/dom.js";
import { commandLine } from "../core/format.js";
import { links } from "../core/links.js";
import { sandboxName } from "../core/sandboxes.js";
import { clip } from "../core/text.js";
import { action, perform } from "../parts/actions.js";
import { badge, empty, facts, link, pageHeader, path, section, time } from "../parts/basics.js";
import { confirmed } from "../parts/dialog.js";
import { diffViewer } from "../parts/diff.js";
import { bullets, failureNotice } from "../parts/failure.js";
import { titleOf } from "./history.js";

const COMMANDS_MAX = 50;

/** @param {Api.Command[]} commands */
const commandList = (commands) =>
	h("ul.card.rows",
		commands
			.slice(-COMMANDS_MAX)
			.map(({ argv, exit_code: status }) =>
				h("li",
					h("code.grow.prose", clip(commandLine(argv), 500)),
					status !== undefined && badge(`exit ${status}`, status ? "bad" : "plain"),
				),
			),
	);

/** @param {string} sandbox @param {string} number @returns {Page<Api.Results["show"] & {diff: () => View}>} */
export function revisionPage(sandbox, number) {
	const target = { sandbox_id: sandbox, revision: Number(number) };
	/** @type {Api.Results["show"] & {diff: () => View} | null} A revision never changes. */
	let loaded = null;
	/** @type {Api.Failure | null} */
	let refusal = null;

	async function undo() {
		const text =
			"A new revision takes its changes back, and later work stays. Your checkout changes when that is applied.";
		if (!(await confirmed(`Undo revision ${number}?`, text, "Undo"))) return undefined;
		return perform("undo", target).then(
			({ revision }) => {
				location.hash = links.history(sandbox);
				return revision ? `Revision ${revision} takes back revision ${number}` : "Head needed no change";
			},
			(error) => {
				refusal = detailsOf(error);
			},
		);
	}

	async function undoInSession() {
		const session = `undo-${number}`;
		await perform("undo", { ...target, session });
		location.hash = links.review(sandbox, session);
	}

	return {
		title: `Revision ${number}`,
		async load() {
			if (!loaded) {
				const shown = await read("show", target);
				loaded = { ...shown, diff: diffViewer(shown, { blame: (file) => links.blame(sandbox, file) }).view };
			}
			return loaded;
		},
		view: (shown) => [
			pageHeader(titleOf(shown), {
				above: [sandboxName(sandbox), " / ", link(links.history(sandbox), "History")],
				below: facts(
					`Revision ${number}`,
					shown.session && `from ${shown.session}`,
					time(shown.time_ms),
					shown.check && ["passed ", h("code", shown.check.commands.join("; "))],
				),
				actions: shown.kind === "publish" && action("Undo…", undo, { class: "danger" }),
			}),
			refusal &&
				failureNotice(
					"The undo was refused",
					refusal,
					refusal.code === "conflict" &&
						action("Settle it in a new session", undoInSession, { class: "primary" }),
				),
			shown.message?.trim().includes("\n") && h("p.prose", shown.message.trim().replace(/^.*\n+/, "")),
			shown.changes.length > 0
				? shown.diff()
				: empty("history", "No patch", link(links.files(sandbox), "See the files of head")),
			shown.not_kept.length > 0 &&
				section("Content that was not kept", bullets(shown.not_kept.map((change) => path(change.path)))),
			shown.commands.length > 0 &&
				section("What the session ran",
					commandList(shown.commands),
					shown.commands.length > COMMANDS_MAX && h("span.muted", `the last ${COMMANDS_MAX}`),
				),
		],
	};
}

// A sandbox's revisions, newest first.
import { read } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { links } from "../core/links.js";
import { refresh } from "../core/live.js";
import { sandboxName } from "../core/sandboxes.js";
import { badge, facts, filterBox, itemLink, moreButton, pageHeader, time } from "../parts/basics.js";

const STEP = 100;
/** @type {Record<string, string>} */
const KINDS = { snapshot: "The first snapshot", sync: "Edits in the checkout" };

/** @param {Api.Revision} revision */
export const titleOf = ({ message, kind, session }) =>
	message?.trim().split("\n", 1)[0] || (KINDS[kind] ?? `Published from ${session}`);

/** @param {string} sandbox @returns {Page<Api.Results["history"]>} */
export function historyPage(sandbox) {
	const filter = filterBox("Filter revisions");
	let limit = STEP;

	/** @param {Api.Results["history"]["revisions"][number]} entry */
	const row = (entry) =>
		h("li", { key: entry.revision },
			h("span.emblem", { class: entry.kind === "publish" && "info" }, String(entry.revision)),
			h("div.grow",
				itemLink(links.revision(sandbox, entry.revision), titleOf(entry)),
				facts(entry.session, entry.files > 0 && count(entry.files, "file"), time(entry.time_ms)),
			),
			!entry.applied && badge("not applied", "warn"),
		);

	return {
		title: "History",
		load: () => read("history", { sandbox_id: sandbox, limit }),
		view({ revisions }) {
			const shown = revisions.filter((entry) => filter.passes(titleOf(entry), entry.message, entry.session));
			return [
				pageHeader("History", { above: sandboxName(sandbox), actions: filter.view() }),
				h("div.card",
					h("ol.rows",
						shown.map(row),
						shown.length === 0 && h("li.muted", "None of these revisions matches."),
					),
					revisions.length === limit &&
						moreButton("Show older revisions", () => {
							limit += STEP;
							refresh();
						}),
				),
			];
		},
	};
}

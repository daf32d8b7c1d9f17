// A directory of head. Each file leads to its blame.
import { read } from "../core/api.js";
import { h } from "../core/dom.js";
import { size } from "../core/format.js";
import { links } from "../core/links.js";
import { refresh } from "../core/live.js";
import { sandboxName } from "../core/sandboxes.js";
import { plainName } from "../core/text.js";
import { facts, filterBox, itemLink, link, moreButton, pageHeader } from "../parts/basics.js";
import { icon } from "../parts/icons.js";

/**
 * Links to the directories above a path.
 * @param {string} sandbox @param {string} name
 */
export const trail = (sandbox, name) => [
	link(links.files(sandbox), sandboxName(sandbox)),
	name
		.split("/")
		.slice(0, -1)
		.map((part, i, parts) => [" / ", link(links.files(sandbox, parts.slice(0, i + 1).join("/")), plainName(part))]),
];

/** @param {string} name */
export const lastPart = (name) => plainName(name.slice(name.lastIndexOf("/") + 1));

/** @param {string} sandbox @param {string} directory @returns {Page<Api.Results["file.list"]>} */
export function filesPage(sandbox, directory) {
	const filter = filterBox("Filter names");
	let pages = 1;

	/** @param {Api.Entry} entry */
	function row({ name, type, size: bytes }) {
		const full = directory ? `${directory}/${name}` : name;
		const href = type === "directory" ? links.files(sandbox, full) : type === "file" && links.blame(sandbox, full);
		return h("li", { key: name },
			icon(type === "directory" ? "files" : "file"),
			h("p.grow", href ? itemLink(href, plainName(name)) : plainName(name)),
			type !== "directory" && h("span.muted", type === "file" ? size(bytes) : type),
		);
	}

	return {
		title: directory || "Files",
		everyMs: () => 60_000,
		async load() {
			const target = { sandbox_id: sandbox, path: directory || null };
			let listing = await read("file.list", target);
			for (let page = 1; page < pages && listing.next_after; page++) {
				const next = await read("file.list", { ...target, after: listing.next_after });
				listing = { ...next, entries: [...listing.entries, ...next.entries] };
			}
			return listing;
		},
		view({ entries, next_after: more }) {
			const shown = entries
				.filter(({ name }) => name !== ".git" && filter.passes(name))
				.sort((a, b) => Number(b.type === "directory") - Number(a.type === "directory"));
			return [
				pageHeader(lastPart(directory) || "Files", {
					above: directory ? trail(sandbox, directory) : sandboxName(sandbox),
					below: facts("As in head. Open a file to see who wrote each line."),
					actions: filter.view(),
				}),
				h("div.card",
					h("ul.rows.dense", shown.map(row), shown.length === 0 && h("li.muted", "Nothing is here.")),
					more &&
						moreButton("Show more", () => {
							pages++;
							refresh();
						}),
				),
			];
		},
	};
}

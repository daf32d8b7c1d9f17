// A sandbox's layers, and what holds each on the disk.
import { read } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, size, words } from "../core/format.js";
import { links } from "../core/links.js";
import { sandboxName } from "../core/sandboxes.js";
import { action, perform } from "../parts/actions.js";
import { badge, facts, link, meter, pageHeader, section, table } from "../parts/basics.js";
import { confirmed } from "../parts/dialog.js";

const NAMED_MAX = 3;

/** @param {Api.Layer} layer */
const holders = (layer) =>
	layer.held_by.length === 0
		? h("span.muted", "Nothing; it will be deleted")
		: h("div.actions",
				layer.held_by.map((holder) => badge(words(holder), holder === "head" ? "info" : "plain")),
			);

/** @param {string} sandbox @param {Api.Layer} layer */
const sessionsCell = (sandbox, { sessions, session_count: number }) =>
	number > NAMED_MAX
		? facts(h("span", { title: sessions.join(", ") }, count(number, "session")))
		: facts(...sessions.map((name) => link(links.session(sandbox, name), name)));

/** @param {string} sandbox @param {Api.Layer[]} layers @param {number} largest */
const layerTable = (sandbox, layers, largest) =>
	h("div.layer-table",
		table(
			["Layer", "Size", "Held by", "Sessions"],
			layers.map((layer) => ({
				key: layer.id,
				cells: [
					h("span.name", `Layer ${layer.id}`),
					h("div.use", meter(layer.bytes, largest, size(layer.bytes)), size(layer.bytes)),
					holders(layer),
					sessionsCell(sandbox, layer),
				],
			})),
		),
	);

/** @param {string} sandbox */
const buttons = (sandbox) => [
	action(
		"Free disk space…",
		async () => {
			const text =
				"This sandbox's closed sessions are deleted for good, with the files saved from conflicts. " +
				"Open sessions and the history stay.";
			if (!(await confirmed("Delete closed sessions and unused layers?", text, "Delete"))) return undefined;
			const { sessions, layers } = await perform("gc", { sandbox_id: sandbox });
			return `Deleted ${count(sessions.length, "closed session")} and ${count(layers, "layer")}`;
		},
		{ class: "danger" },
	),
	action(
		"Squash",
		async () => {
			const { layers_before: before, layers_after: after } = await perform("squash", { sandbox_id: sandbox });
			return `Head went from ${count(before, "layer")} to ${after}`;
		},
		{ title: "Join head's layers into one" },
	),
];

/** @param {string} sandbox @returns {Page<Api.Results["layers"]>} */
export const layersPage = (sandbox) => ({
	title: "Layers",
	everyMs: () => 60_000,
	load: () => read("layers", { sandbox_id: sandbox }),
	view({ revision, layers, omitted }) {
		const largest = Math.max(...layers.map(({ bytes }) => bytes));
		const head = layers.filter((layer) => layer.held_by.includes("head"));
		const others = layers.filter((layer) => !head.includes(layer));
		return [
			pageHeader("Layers", {
				above: sandboxName(sandbox),
				below: facts(`Head is revision ${revision}, in ${count(head.length, "layer")}`),
				actions: buttons(sandbox),
			}),
			section("Head, from the top down", layerTable(sandbox, head, largest)),
			others.length > 0 && section("Other layers", layerTable(sandbox, others, largest)),
			h("p.muted",
				omitted > 0 && `${omitted} more are not listed. `,
				"Layers share files, so their sizes can add up to more than the disk holds.",
			),
		];
	},
});

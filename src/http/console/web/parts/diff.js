// Shows a patch, file by file. However large it is, only so much is drawn until more is asked for.
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { redraw } from "../core/live.js";
import { parsePatch } from "../core/patch.js";
import { plainName } from "../core/text.js";
import { badge, link, moreButton, notice, path, stateBadge } from "./basics.js";
import { LINE_LENGTH_MAX, codeLine, inOrder } from "./code.js";
import { bullets } from "./failure.js";

const FILES_STEP = 100;
const LINES_STEP = 500;
/** Once so many lines are drawn, further files wait for a click. */
const LINES_AT_FIRST = 3000;
const MARKER = /^(<{7} |={7}$|>{7} )/;

/**
 * Marks the words in which a line differs from the one that it replaces, unless that is most of it.
 * @param {string} text @param {string | undefined} other @returns {Child}
 */
function emphasise(text, other) {
	if (other === undefined || Math.max(text.length, other.length) > LINE_LENGTH_MAX) return codeLine(text);
	const [ours, theirs] = [text, other].map((line) => line.match(/[\p{L}\p{N}\p{M}_]+|./gsu) ?? []);
	const shortest = Math.min(ours.length, theirs.length);
	let head = 0;
	let tail = 0;
	while (head < shortest && ours[head] === theirs[head]) head++;
	while (head + tail < shortest && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
	const end = ours.length - tail;
	if (head === end || head + tail < shortest / 3) return inOrder(text);
	const [before, changed, after] = [ours.slice(0, head), ours.slice(head, end), ours.slice(end)].map((words) =>
		inOrder(words.join("")),
	);
	return [before, h("mark", changed), after];
}

/**
 * Pairs each run of removed lines with the added ones after it, if they are as many.
 * @param {PatchLine[]} lines
 */
function counterparts(lines) {
	/** @type {Map<PatchLine, string>} */
	const pairs = new Map();
	for (const run of lines
		.map(({ kind }) => kind[0])
		.join("")
		.matchAll(/(r+)(a*)/g)) {
		const length = run[1].length;
		for (let i = run.index; length === run[2].length && i < run.index + length; i++)
			pairs.set(lines[i], lines[i + length].text).set(lines[i + length], lines[i].text);
	}
	return pairs;
}

/** @param {PatchLine[]} lines */
function linesView(lines) {
	const pairs = counterparts(lines);
	return h("div.lines",
		lines.map((line) =>
			h("div.line", { class: line.kind === "added" && MARKER.test(line.text) ? "added marker" : line.kind },
				h("span.number", { "data-number": line.before, "aria-hidden": "true" }),
				h("span.number", { "data-number": line.after, "aria-hidden": "true" }),
				h(
					line.kind === "added" ? "ins" : line.kind === "removed" ? "del" : "span",
					{ class: "text" },
					emphasise(line.text, pairs.get(line)),
				),
			),
		),
	);
}

/** @param {{added: number, removed: number}[]} parts */
const tally = (parts) =>
	h("span.tally",
		h("span.plus", `+${parts.reduce((sum, part) => sum + part.added, 0).toLocaleString("en")}`),
		" ",
		h("span.minus", `−${parts.reduce((sum, part) => sum + part.removed, 0).toLocaleString("en")}`),
	);

/** @param {Api.Change} change @param {PatchFile[]} parts */
function remark(change, parts) {
	if (parts.some((part) => part.binary)) return "A binary file.";
	if (parts[0]?.modes.length) return `Its mode goes from ${parts[0].modes.join(" to ")}.`;
	if (change.type === "directory") return "A directory.";
	if (parts.length === 0) return "Its content is not shown.";
	if (change.type === "link") return "A symbolic link.";
	return !parts[0].lines.length && (change.from ? "Its content is the same." : "An empty file.");
}

/**
 * A directory is worth an entry only if no other change lies beneath it.
 * @param {Api.Change[]} changes
 */
export function withoutParents(changes) {
	const parents = new Set(
		changes
			.flatMap((change) => [change.path, change.from ?? ""])
			.flatMap((name) => [...name.matchAll(/\//g)].map((slash) => name.slice(0, slash.index))),
	);
	return changes.filter((change) => change.type !== "directory" || !parents.has(change.path));
}

/** @param {Api.Change[]} changes */
export function hostRunsNotice(changes) {
	const paths = withoutParents(changes)
		.filter((change) => change.host_runs)
		.map((change) => path(change.path));
	return paths.length > 0 && notice("warn", "Tools on your machine run these by themselves", bullets(paths));
}

/**
 * @param {Api.Diff} diff
 * @param {{leftOut?: Set<string>, blame?: (path: string) => string}} options
 *   With leftOut, each file has a checkbox that puts its path there.
 */
export function diffViewer(diff, { leftOut, blame } = {}) {
	/** @type {Map<string, PatchFile[]>} A file that became a link has two parts. */
	const byPath = new Map();
	const patch = parsePatch(diff.patch);
	patch.forEach((part) => byPath.set(part.path, [...(byPath.get(part.path) ?? []), part]));

	let budget = LINES_AT_FIRST;
	let filesShown = FILES_STEP;
	const files = withoutParents(diff.changes).map((change) => {
		const parts = byPath.get(change.path) ?? [];
		const lines = parts.flatMap((part) => part.lines);
		const shown = budget > 0 ? Math.min(lines.length, LINES_STEP) : 0;
		budget -= shown;
		return { change, parts, lines, shown, drawn: /** @type {View | null} */ (null) };
	});

	/** @param {typeof files[number]} file */
	function fileView(file) {
		const { change, parts, lines } = file;
		const note = remark(change, parts);
		const rest = lines.length - file.shown;
		const toggle = () => {
			if (!leftOut?.delete(change.path)) leftOut?.add(change.path);
			redraw();
		};
		return h("div.card.file", { key: change.path },
			h("details", { initial: { open: true } },
				h("summary", { "data-item": true },
					h("span.file-name", change.from && [path(change.from), " → "], path(change.path)),
					change.kind !== "modified" && stateBadge(change.kind),
					parts.some((part) => part.executable) && badge("executable"),
					change.host_runs && badge("your tools run this file", "warn"),
					lines.length > 0 && tally(parts),
				),
				note && h("p.remark", note),
				(file.drawn ??= linesView(lines.slice(0, file.shown))),
				rest > 0 &&
					moreButton(`Show more (${count(rest, "line")} left)`, () => {
						file.shown += Math.min(rest, 4 * LINES_STEP);
						file.drawn = null;
					}),
			),
			h("div.file-tool",
				blame && change.type === "file" && change.kind !== "deleted" && link(blame(change.path), "Blame"),
				leftOut &&
					files.length > 1 &&
					h("label.choice",
						h("input", {
							type: "checkbox",
							checked: !leftOut.has(change.path),
							onchange: toggle,
							"aria-label": `Include ${plainName(change.path)}`,
						}),
						h("span.wide-only", "Include"),
					),
			),
		);
	}

	/** The changes with content that is not drawn, or is folded away. */
	const unseen = () =>
		files
			.filter(
				({ change, parts, lines, shown }, i) =>
					i >= filesShown ||
					shown < lines.length ||
					(parts.length === 0 && change.type !== "directory") ||
					(change.kind !== "deleted" && parts.some((part) => part.binary)) ||
					lines.some(({ kind, text }) => kind === "added" && text.length > LINE_LENGTH_MAX),
			)
			.map(({ change }) => change);

	const view = () =>
		h("div.stack.diff",
			h("p.muted", `${count(files.length, "file")} changed `, tally(patch)),
			files.slice(0, filesShown).map(fileView),
			files.length > filesShown &&
				h("div.card",
					moreButton(`Show more (${count(files.length - filesShown, "file")} left)`, () => {
						filesShown += FILES_STEP;
					}),
				),
		);

	return { view, unseen };
}

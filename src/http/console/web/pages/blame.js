// A file of head, with the revision that brought each line.
import { read } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { links } from "../core/links.js";
import { empty, facts, itemLink, moreButton, pageHeader, time } from "../parts/basics.js";
import { codeLine } from "../parts/code.js";
import { lastPart, trail } from "./files.js";

const LINES_STEP = 2000;

/** @param {string} sandbox @param {string} name @returns {Page<{ranges: Api.BlameRange[], lines: string[]}>} */
export function blamePage(sandbox, name) {
	let shown = LINES_STEP;

	/** @param {Api.BlameRange} range @param {string[]} lines */
	const rangeView = ({ start, end, session, revision, time_ms: timeMs }, lines) =>
		h("div.range", { key: start, class: session && "published" },
			h("div.author",
				revision
					? itemLink(links.revision(sandbox, revision), session ?? "checkout")
					: "older than the history",
				revision ? h("span.muted", `r${revision}`, timeMs ? [" · ", time(timeMs)] : null) : null,
			),
			h("div.lines",
				lines
					.slice(start - 1, Math.min(end, shown))
					.map((text, i) =>
						h("div.line",
							h("span.number", { "data-number": start + i, "aria-hidden": "true" }),
							h("span.text", codeLine(text)),
						),
					),
			),
		);

	return {
		title: `Blame of ${name}`,
		everyMs: () => 60_000,
		async load() {
			const { ranges, content } = await read("blame", { sandbox_id: sandbox, path: name, with_content: true });
			return { ranges, lines: content.split(/\r?\n/).slice(0, ranges.at(-1)?.end ?? 0) };
		},
		view: ({ ranges, lines }) => [
			pageHeader(lastPart(name), {
				above: trail(sandbox, name),
				below: facts(
					count(lines.length, "line"),
					`from ${count(new Set(ranges.map(({ revision }) => revision)).size, "revision")}`,
				),
			}),
			lines.length === 0
				? empty("file", "An empty file", "It has no line to blame.")
				: h("div.card.blame",
						ranges.filter(({ start }) => start <= shown).map((range) => rangeView(range, lines)),
						lines.length > shown &&
							moreButton(`Show more (${count(lines.length - shown, "line")} left)`, () => {
								shown += LINES_STEP;
							}),
					),
		],
	};
}

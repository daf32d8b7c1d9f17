// Follows one command's output, and keeps its last lines.
import { read } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { recall } from "../core/stored.js";
import { withoutEscapes } from "../core/text.js";

const LINES_MAX = 1000;
const LINE_LENGTH_MAX = 4000;
const BYTES_AT_ONCE = 100_000;
const READS_A_LOAD = 4;
const PAST_THE_END = 1e12;
/** What the supervisor adds for an agent that reads on by itself. */
const CUT_NOTE = /\n\[ephrun: this line is cut;[^\n]*\n$/;

/** @param {string} line */
const shortened = (line) => (line.length > LINE_LENGTH_MAX ? `${line.slice(0, LINE_LENGTH_MAX)}… (cut)` : line);

/** @param {string} sandbox @param {string} id */
export function outputFollower(sandbox, id) {
	/** @type {Map<number, string>} */
	const lines = new Map();
	/** @type {number | null} The first line that may still grow. */
	let next = null;
	let finished = false;

	/** @param {number} offset */
	const readFrom = (offset) =>
		read("command.read", {
			sandbox_id: sandbox,
			command_session_id: id,
			start_offset: offset,
			limit: LINES_MAX,
			max_output_bytes: BYTES_AT_ONCE,
		});

	async function load() {
		next ??= Math.max((await readFrom(PAST_THE_END)).total_lines - LINES_MAX, 0);
		for (let reads = 0; reads < READS_A_LOAD && !finished; reads++) {
			const { output, status, start_offset: start, end_offset: end, total_lines: total } = await readFrom(next);
			if (start > next) lines.clear();
			output
				.replace(CUT_NOTE, "\n")
				.match(/[^\n]*\n|[^\n]+/g)
				?.forEach((line, i) => lines.set(start + i, shortened(line.replace(/\r?\n$/, ""))));
			next = Math.max(end, total - LINES_MAX);
			finished = status !== "running" && end >= total;
			for (const number of lines.keys()) if (number < total - LINES_MAX) lines.delete(number);
			if (status === "running" && end >= total - 1) break;
		}
	}

	function view() {
		const tidy = recall("escapes") === "hide";
		const [first = 0] = lines.keys();
		return h("div.output", { key: id, role: "region", "aria-label": "Output", tabindex: 0, "data-follow": true },
			first > 0 && h("p.aside", `${count(first, "earlier line")}: ephrun logs ${id}`),
			lines.size === 0 && h("p.aside", finished ? "It printed nothing." : "No output yet."),
			[...lines].map(([key, line]) => h("div", { key }, tidy ? withoutEscapes(line) : line)),
		);
	}

	return { id, load, view };
}

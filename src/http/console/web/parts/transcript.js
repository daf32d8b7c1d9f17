// Follows a mission's events, and shows them as a conversation.
import { read } from "../core/api.js";
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { clip } from "../core/text.js";
import { stateBadge } from "./basics.js";

const EVENTS_MAX = 500;
const TEXT_MAX = 20_000;
const READS_A_LOAD = 20;

/**
 * The argument that says most, such as a shell's command.
 * @param {string} json
 */
function gist(json) {
	try {
		const input = JSON.parse(json);
		return (
			[input.command, input.cmd, input.file_path, input.path, input.pattern].find(
				(value) => typeof value === "string",
			) ?? json
		);
	} catch {
		return json;
	}
}

/** @param {string} label @param {string} summary @param {string} text */
const folded = (label, summary, text) =>
	h("details",
		h("summary", h("span.label", label), h("code", summary.trim().split("\n", 1)[0].slice(0, 200))),
		h("pre.block", { tabindex: 0 }, text),
	);

/** @param {Api.MissionEvent} event @param {number} key */
function eventView(event, key) {
	const text = clip(event.text ?? "", TEXT_MAX);
	const at = new Date(event.time_ms).toLocaleTimeString([], { timeStyle: "short" });

	switch (event.type) {
		case "message":
			return h("li.said", { key, class: event.role === "user" ? "user" : "agent" },
				h("p.label", `${event.role === "user" ? "Prompt" : "Agent"} · ${at}`),
				h("p.prose", text),
			);
		case "thinking":
			return h("li.step", { key }, folded("Thought", text, text));
		case "tool_call":
			return h("li.step", { key }, folded(event.tool ?? "Tool", gist(text), text));
		case "tool_result":
			return h("li.step", { key, class: event.failed && "failed" },
				folded(event.failed ? "Failed" : "Result", text, text),
			);
		case "error":
			return h("li.step.failed", { key }, folded("Error", text, text));
		case "result":
			return h("li.ending", { key }, stateBadge(event.status ?? "ended"), `${words(event.reason ?? "")} · ${at}`);
		default:
			return null;
	}
}

/** @param {string} id */
export function transcriptFollower(id) {
	/** @type {(View | null)[]} */
	let views = [];
	/** @type {number | undefined} */
	let cursor;
	let seen = 0;

	return {
		async load() {
			for (let reads = 0, more = true; more && reads < READS_A_LOAD; reads++) {
				const page = await read("mission.logs", {
					mission_id: id,
					...(cursor === undefined ? { last_n: EVENTS_MAX } : { cursor }),
				});
				views = [...views, ...page.events.map((event) => eventView(event, seen++))].slice(-EVENTS_MAX);
				({ cursor, more } = page);
			}
		},
		view: () =>
			h("div.transcript", { role: "region", "aria-label": "Events", tabindex: 0, "data-follow": true },
				seen >= EVENTS_MAX && h("p.muted", "For earlier events: ", h("code", `ephrun mission logs ${id}`)),
				seen === 0 && h("p.muted", "Nothing has happened yet."),
				h("ol", views),
			),
	};
}

// The small pieces that pages are made of.
import { h } from "../core/dom.js";
import { relative, sentence, words } from "../core/format.js";
import { redraw } from "../core/live.js";
import { plainName } from "../core/text.js";
import { inOrder } from "./code.js";
import { icon } from "./icons.js";

/** @type {Record<string, Tone>} */
const TONES = {
	running: "good",
	active: "info",
	completed: "good",
	satisfied: "good",
	published: "good",
	added: "good",
	paused: "warn",
	needs_you: "warn",
	interrupted: "warn",
	awaiting_review: "warn",
	blocked: "warn",
	failed: "bad",
	unreachable: "bad",
	deleted: "bad",
	attempted: "info",
	renamed: "info",
};

/** @param {string} text @param {Tone} tone */
export const badge = (text, tone = "plain") => h("span.badge", { class: tone }, text);

/** @param {string} state of a session, mission, project, track or file */
export const stateBadge = (state) => badge(words(state), TONES[state]);

/** @param {string} name */
export const path = (name) => h("code.path", inOrder(plainName(name)));

/** @param {string} href @param {Child} content */
export const link = (href, content) => h("a", { href }, content);

/**
 * The link that j and k stop at.
 * @param {string} href @param {Child} content
 */
export const itemLink = (href, content) => h("a.name", { href, "data-item": true }, content);

/** @param {number} timeMs */
export function time(timeMs) {
	const date = new Date(timeMs);
	return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, relative(timeMs));
}

/** @param {Child[]} items */
export const facts = (...items) =>
	h("p.facts",
		items.map((item) => item && [h("span", item), " "]),
	);

/**
 * Sets apart the commands that a hint quotes.
 * @param {string} text
 */
export const hint = (text) =>
	h("p.hint",
		sentence(text)
			.split(/'(ephrun [^']*)'/)
			.map((part, i) => (i % 2 ? h("code", part) : part)),
	);

/**
 * @param {Child} title
 * @param {{above?: Child, beside?: Child, below?: Child, actions?: Child}} parts
 */
export const pageHeader = (title, { above, beside, below, actions } = {}) =>
	h("header.page-header",
		h("div.page-title", above && h("p.crumbs", above), h("div.title-line", h("h1", title), beside), below),
		actions && h("div.actions", actions),
	);

/** @param {string} title @param {Child} content @param {Child} [beside] */
export const section = (title, content, beside) =>
	h("section", { key: title, "aria-label": title }, h("div.section-title", h("h2", title), beside), content);

/** @param {import("./icons.js").IconName} name @param {string} title @param {Child} text @param {string} [command] */
export const empty = (name, title, text, command) =>
	h("div.card.empty", icon(name), h("p.name", title), h("p.muted", text), command && h("code", command));

/** @param {Tone} tone @param {string} title @param {Child[]} content */
export const notice = (tone, title, ...content) =>
	h("div.notice", { class: tone, role: tone === "bad" ? "alert" : "status" },
		icon(tone === "good" ? "check" : "alert"),
		h("div.stack", h("p.name", title), content),
	);

/**
 * On a phone the cells of a row flow beneath its first. A column without a name holds buttons.
 * @param {string[]} columns
 * @param {{key: string | number, cells: Child[]}[]} rows
 */
export const table = (columns, rows) =>
	h("div.card",
		h("table.list",
			h("thead",
				h("tr",
					columns.map((name) => h("th", { scope: "col" }, name || h("span.for-readers", "Actions"))),
				),
			),
			h("tbody",
				rows.map(({ key, cells }) =>
					h("tr", { key },
						cells.map((cell, i) => h("td", { "data-label": columns[i] }, cell)),
					),
				),
			),
		),
	);

/** @param {[string, Child][]} entries those without a value are left out */
export const properties = (entries) =>
	h("dl.card.properties",
		entries.map(([name, value]) => value && h("div", h("dt", name), h("dd", value))),
	);

/** @param {number} value @param {number} most @param {string} label */
export const meter = (value, most, label) =>
	h("div.meter", { role: "img", "aria-label": label },
		h("div", { style: { width: `${most ? Math.min((100 * value) / most, 100) : 0}%` } }),
	);

/** @param {string} label @param {() => void} change what it does to the page's own state */
export const moreButton = (label, change) =>
	h("button.more",
		{
			type: "button",
			onclick: () => {
				change();
				redraw();
			},
		},
		label,
	);

/** @param {string} label */
export function filterBox(label) {
	let wanted = "";
	return {
		view: () =>
			h("input.filter", {
				type: "search",
				placeholder: label,
				"aria-label": label,
				"aria-keyshortcuts": "/",
				oninput: ({ target }) => {
					wanted = target.value.trim().toLowerCase();
					redraw();
				},
			}),
		/** @param {(string | undefined)[]} texts */
		passes: (...texts) => texts.join("\n").toLowerCase().includes(wanted),
	};
}

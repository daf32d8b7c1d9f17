// Keyboard shortcuts. A key presses whatever on the page names it in aria-keyshortcuts, so the two cannot disagree.
import { h } from "./core/dom.js";
import { refresh } from "./core/live.js";
import { recall, remember } from "./core/stored.js";
import { ask, checkbox } from "./parts/dialog.js";
import { dismissToasts } from "./parts/toasts.js";

const HELP = [
	["g b", "Board"],
	["g s", "Sessions"],
	["g n", "Network"],
	["g a", "Apply"],
	["g h", "History"],
	["g f", "Files"],
	["g l", "Layers"],
	["j k", "Next, previous item"],
	["1 2", "A session's tabs"],
	["m", "New mission"],
	["p", "Publish"],
	["d", "Discard"],
	["a", "Apply"],
	["/", "Filter"],
	["r", "Refresh"],
	["t", "Theme"],
	["?", "This list"],
	["Ctrl+Enter", "Send"],
	["Esc", "Dismiss"],
];

export function showShortcuts() {
	ask({
		title: "Keyboard shortcuts",
		body: [
			h("dl.shortcuts",
				HELP.map(([keys, meaning]) =>
					h("div",
						h("dt", meaning),
						h("dd",
							keys.split(" ").map((key) => h("kbd", key)),
						),
					),
				),
			),
			checkbox("Use the shortcuts that are plain keys", {
				initial: { checked: recall("shortcuts") !== "off" },
				onchange: ({ target }) => remember("shortcuts", target.checked ? null : "off"),
			}),
		],
	});
}

/** @param {boolean} forward */
function step(forward) {
	const side = forward ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
	const items = [...document.querySelectorAll("[data-item]")].filter(
		(item) => (document.activeElement?.compareDocumentPosition(item) ?? 0) & side,
	);
	/** @type {HTMLElement | undefined} */ (items.at(forward ? 0 : -1))?.focus();
}

/** @param {string} attribute @param {string} key */
function press(attribute, key) {
	const element = document.querySelector(`[${attribute}="${CSS.escape(key)}"]`);
	if (!(element instanceof HTMLElement)) return false;
	element.focus();
	element.click();
	return true;
}

/** @type {Map<string, () => unknown>} */
const COMMANDS = new Map([
	["j", () => step(true)],
	["k", () => step(false)],
	["r", refresh],
	["g", () => {}],
]);

export function listenToKeys() {
	let previous = "";

	addEventListener("keydown", (event) => {
		const { key, target } = event;
		const going = previous === "g";
		previous = "";
		if (key === "Enter" && (event.ctrlKey || event.metaKey) && target instanceof HTMLTextAreaElement)
			target.form?.requestSubmit();
		if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog"))
			return;
		if (key === "Escape") dismissToasts();
		if (
			recall("shortcuts") === "off" ||
			(target instanceof Element && target.matches("textarea, select, input:not([type=checkbox])"))
		)
			return;
		previous = key;
		const command = going ? undefined : COMMANDS.get(key);
		command?.();
		if (command || press(going ? "data-go" : "aria-keyshortcuts", key)) event.preventDefault();
	});
}

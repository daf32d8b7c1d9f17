// Says what an action did. Good news goes by itself, and the rest stays until it is dismissed.
import { h, render } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { hint } from "./basics.js";
import { icon } from "./icons.js";

const SHOWN_MS = 6000;
const SHOWN_MAX = 3;

/** @type {View[]} */
let shown = [];
let made = 0;

/** @param {View[]} toasts */
function show(toasts) {
	shown = toasts.slice(-SHOWN_MAX);
	render(/** @type {Element} */ (document.getElementById("toasts")), shown);
}

export const dismissToasts = () => show([]);

/** @param {string} text @param {Tone} tone @param {string} [advice] */
export function toast(text, tone = "good", advice) {
	const dismiss = () => show(shown.filter((other) => other !== view));
	/** @type {View} */
	const view = h("div.toast", { key: made++, class: tone, role: tone === "bad" ? "alert" : null },
		icon(tone === "good" ? "check" : "alert"),
		h("div.stack", h("p", sentence(text)), advice && hint(advice)),
		h("button.bare", { type: "button", "aria-label": "Dismiss", onclick: dismiss }, icon("close")),
	);

	show([...shown, view]);
	if (tone === "good") setTimeout(dismiss, SHOWN_MS);
}

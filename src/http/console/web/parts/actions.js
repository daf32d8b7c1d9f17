// Buttons and forms that change something.
import { call, detailsOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { refresh } from "../core/live.js";
import { toast } from "./toasts.js";

/**
 * As call(), and shows the result's warnings.
 * @template {Api.Name} N
 * @param {N} name @param {Api.Params} params
 */
export async function perform(name, params) {
	const result = await call(name, params);
	result.warnings?.forEach((warning) => toast(warning, "warn"));
	return result;
}

/**
 * The button is busy until the page shows the outcome. It is not disabled, which would cost it the focus.
 * @param {Element} element @param {() => Promise<string | void>} work gives what to say
 */
async function run(element, work) {
	if (element.ariaBusy) return;
	element.ariaBusy = "true";
	const tell = await work().then(
		(text) => () => text && toast(text),
		(error) => () => toast(detailsOf(error).message, "bad", detailsOf(error).hint),
	);
	await refresh();
	element.ariaBusy = null;
	tell();
}

/**
 * @param {string} label @param {() => Promise<string | void>} work
 * @param {Props} [props] with aria-keyshortcuts, that key presses it
 */
export const action = (label, work, props) =>
	h(
		"button",
		{ type: "button", onclick: (event) => run(/** @type {Element} */ (event.currentTarget), work), ...props },
		label,
	);

/**
 * The text stays in the field unless it was taken.
 * @param {{label: string, placeholder: string, button: string}} names
 * @param {(text: string) => Promise<string>} send
 */
export function replyForm({ label, placeholder, button }, send) {
	/** @param {SubmitEvent} event */
	function onsubmit(event) {
		event.preventDefault();
		const [input, submit] = /** @type {HTMLFormElement} */ (event.target).elements;
		const area = /** @type {HTMLTextAreaElement} */ (input);
		run(submit, async () => {
			const text = area.value;
			const said = await send(text);
			if (area.value === text) area.value = "";
			return said;
		});
	}
	return h("form.reply", { onsubmit },
		h("textarea", { rows: 1, required: true, placeholder, "aria-label": label }),
		h("button.primary", { type: "submit", title: "Ctrl+Enter" }, button),
	);
}

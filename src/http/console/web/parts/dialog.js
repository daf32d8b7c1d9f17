// Modal questions. The browser keeps the focus inside, closes on Escape, and gives the focus back.
import { h, render } from "../core/dom.js";

/**
 * @param {{title: string, body: Child, confirm?: string, danger?: boolean}} question
 * @returns {Promise<Record<string, string> | null>} the body's fields, or null for no
 */
export function ask({ title, body, confirm, danger }) {
	const dialog = document.body.appendChild(document.createElement("dialog"));

	return new Promise((resolve) => {
		/** @param {Record<string, string> | null} answer */
		const finish = (answer) => {
			dialog.close();
			dialog.remove();
			resolve(answer);
		};
		/** @param {SubmitEvent} event */
		const onsubmit = (event) => {
			event.preventDefault();
			const fields = new FormData(/** @type {HTMLFormElement} */ (event.target));
			finish(Object.fromEntries([...fields].map(([name, value]) => [name, String(value)])));
		};

		// Cancel comes first, so that it has the focus where there is no field.
		render(
			dialog,
			h("form.stack", { onsubmit },
				h("h2", { id: "dialog-title" }, title),
				body,
				h("div.actions",
					h("button", { type: "button", onclick: () => finish(null) }, confirm ? "Cancel" : "Close"),
					confirm && h("button", { type: "submit", class: danger ? "danger solid" : "primary" }, confirm),
				),
			),
		);
		dialog.setAttribute("aria-labelledby", "dialog-title");
		dialog.onclose = () => finish(null);
		dialog.showModal();
	});
}

/** @param {string} title @param {Child} text @param {string} confirm */
export const confirmed = async (title, text, confirm) =>
	(await ask({ title, body: h("p", text), confirm, danger: true })) !== null;

/** @param {string} label @param {View} control */
export const field = (label, control) => h("label.field", h("span", label), control);

/** @param {string} label @param {Props} props */
export const checkbox = (label, props) => h("label.choice", h("input", { type: "checkbox", ...props }), label);

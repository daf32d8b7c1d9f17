// Shown while there is no token that the server takes.
import { h } from "../core/dom.js";
import { notice } from "../parts/basics.js";
import { field } from "../parts/dialog.js";

/** @param {boolean} refused @param {(text: string) => unknown} enter */
export function signInView(refused, enter) {
	/** @param {SubmitEvent} event */
	function onsubmit(event) {
		event.preventDefault();
		enter(String(new FormData(/** @type {HTMLFormElement} */ (event.target)).get("token")));
	}
	return h("main.sign-in", { tabindex: -1 },
		h("form.card.stack", { onsubmit },
			h("img", { src: "console/icon.svg", alt: "" }),
			h("h1", "Sign in to ephrun"),
			refused &&
				notice("warn",
					"The token has expired, was revoked, or is not this server's",
					h("p", "An address signs in only once."),
				),
			h("p.muted", "Run this where ephrun runs, and open the address that it prints."),
			h("pre.block", "ephrun console"),
			field("Or paste that address, or a token",
				h("input", { type: "password", name: "token", required: true, autocomplete: "off" }),
			),
			h("button.primary", { type: "submit" }, "Sign in"),
		),
	);
}

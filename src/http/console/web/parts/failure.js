// A failure, with all that it carries.
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { sandboxName } from "../core/sandboxes.js";
import { hint, notice, path } from "./basics.js";

const LISTED_MAX = 50;

/** @param {Child[]} items */
export const bullets = (items) =>
	h("ul.bullets",
		items.slice(0, LISTED_MAX).map((item) => h("li", item)),
		items.length > LISTED_MAX && h("li", `and ${items.length - LISTED_MAX} more`),
	);

/** @param {string} title @param {Api.Failure} failure @param {Child} [wayOut] buttons, which take the hint's place */
export const failureNotice = (title, failure, wayOut) =>
	notice("bad",
		title,
		failure.conflicts?.length
			? bullets(failure.conflicts.map(({ message }) => message))
			: h("p", sentence(failure.message)),
		failure.paths && bullets(failure.paths.map(path)),
		failure.check?.output &&
			h("pre.block", { tabindex: 0, "aria-label": "The check's output" }, failure.check.output),
		wayOut ? h("div.actions", wayOut) : failure.hint && hint(failure.hint),
	);

/** @param {import("../core/survey.js").Trouble[]} troubles */
export const troubleNotices = (troubles) =>
	[...new Set(troubles.map(({ failure }) => failure.message))].map((message) => {
		const alike = troubles.filter(({ failure }) => failure.message === message);
		const advice = alike[0].failure.hint;
		return notice("warn",
			`Left out: ${alike.map(({ sandbox }) => sandboxName(sandbox)).join(", ")}`,
			h("p", sentence(message)),
			advice && hint(advice),
		);
	});

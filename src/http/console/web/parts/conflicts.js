// Open conflicts, each with a button for either side.
import { h } from "../core/dom.js";
import { action } from "./actions.js";
import { path } from "./basics.js";
import { confirmed } from "./dialog.js";
import { toast } from "./toasts.js";

const LISTED_MAX = 100;

/**
 * @param {Api.Conflict[]} conflicts @param {"session" | "checkout"} own the side that is not head
 * @param {(side: string, path: string) => Promise<{saved?: string}>} take
 */
export function conflictList(conflicts, own, take) {
	/** @param {string} side @param {string} label @param {string} name */
	const button = (side, label, name) =>
		action(
			`${label}…`,
			async () => {
				const text = [
					"All of ",
					path(name),
					` becomes ${side === "head" ? "head's" : `the ${own}'s`} version, `,
					"also where the lines do not collide. What is overwritten is saved first.",
					own === "checkout" && " Whatever else waits, and does not collide, may be applied with it.",
				];
				if (!(await confirmed(`${label} version?`, text, `${label} version`))) return;
				const { saved } = await take(side, name);
				toast(`Settled ${name}`, "good", saved && `the former version is in ${saved}`);
			},
			{ class: "small" },
		);

	return h("ul.card.rows",
		conflicts
			.slice(0, LISTED_MAX)
			.map((conflict) =>
				h("li", { key: conflict.path },
					h("p.grow", conflict.message),
					h("div.actions",
						button(own, `Keep the ${own}'s`, conflict.path),
						button("head", "Take head's", conflict.path),
					),
				),
			),
		conflicts.length > LISTED_MAX && h("li.muted", `and ${conflicts.length - LISTED_MAX} more`),
	);
}

// The published work that the checkout lacks, and the collisions that hold it up.
import { detailsOf, read } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { links } from "../core/links.js";
import { checkoutOf, sandboxName } from "../core/sandboxes.js";
import { action, perform } from "../parts/actions.js";
import { empty, facts, notice, pageHeader, path } from "../parts/basics.js";
import { conflictList } from "../parts/conflicts.js";
import { ask, confirmed } from "../parts/dialog.js";
import { withoutParents } from "../parts/diff.js";
import { failureNotice } from "../parts/failure.js";
import { reviewedDiff } from "../parts/reviewed.js";

/** @param {string} sandbox @returns {Page<Api.Status>} */
export function applyPage(sandbox) {
	const target = { sandbox_id: sandbox };
	const diff = reviewedDiff(target, { blame: (file) => links.blame(sandbox, file) });
	/** @type {Api.Failure | null} */
	let refusal = null;

	/** @param {Api.Params} options */
	async function apply(options) {
		refusal = null;
		const result = await perform("apply", { ...target, ...options });
		diff.renew();
		return result;
	}

	/** @param {Api.Params} options */
	async function applyAll(options) {
		return apply({ ...options, ...(await diff.pledge()) }).then(
			({ changes }) => `Applied ${count(withoutParents(changes).length, "change")}`,
			(error) => {
				refusal = detailsOf(error);
			},
		);
	}

	async function askToApply() {
		const answer = await ask({
			title: "Apply to your checkout?",
			confirm: "Apply",
			body: [
				h("p",
					`This writes ${count(withoutParents(diff.changes()).length, "change")} to `,
					path(checkoutOf(sandbox) ?? "your checkout"),
					". Your own edits stay, and so does git's index.",
				),
				diff.cautions(),
			],
		});
		return answer ? applyAll({}) : undefined;
	}

	/** @param {string} label @param {string} text @param {Api.Params} options */
	const forced = (label, text, options) =>
		action(`${label}…`, async () => ((await confirmed(`${label}?`, text, label)) ? applyAll(options) : undefined));

	return {
		title: "Apply",
		async load() {
			const status = await read("status", target);
			await diff.load(status);
			return status;
		},
		view: ({ changes, conflicts }) => [
			pageHeader("Apply", {
				above: sandboxName(sandbox),
				below: facts("Published work that is not yet in your checkout"),
				actions:
					changes.length > 0 && action("Apply…", askToApply, { class: "primary", "aria-keyshortcuts": "a" }),
			}),
			refusal &&
				failureNotice(
					"Nothing was applied",
					refusal,
					refusal.code === "branch_changed" &&
						forced("Apply anyway", "Work that began on one git branch is written into another.", {
							any_branch: true,
						}),
				),
			conflicts.length > 0 &&
				notice("warn",
					"Your edits collide with this work",
					conflictList(conflicts, "checkout", async (take, file) =>
						apply({ take, paths: [file], ...(await diff.pledge()) }),
					),
					h("div.actions",
						forced(
							"Apply with markers",
							"Each file that collides gets markers for you to mend. Your version is saved first.",
							{ markers: true },
						),
					),
				),
			changes.length + conflicts.length === 0 &&
				(checkoutOf(sandbox)
					? empty("check", "Your checkout is up to date", "It has all that was published.")
					: empty("files", "This sandbox has no checkout", "What is published stays in head.")),
			diff.view(),
		],
	};
}

// The diff that the user is reading. It never changes under them, and an action can first ask whether it still holds.
import { Failure, detailsOf, read } from "../core/api.js";
import { h } from "../core/dom.js";
import { action } from "./actions.js";
import { notice } from "./basics.js";
import { diffViewer } from "./diff.js";

/** A larger patch is compared only before an action, and not at each refresh. */
const WATCHED_MAX = 1 << 20;

/** @param {Api.Params} target for `diff` and `status` @param {Parameters<typeof diffViewer>[1]} [options] */
export function reviewedDiff(target, options) {
	/** @type {{diff: Api.Diff, view: () => View} | null} */
	let shown = null;
	let outdated = false;
	let renewing = false;

	/** @returns {Promise<Api.Diff>} */
	const fetchDiff = () =>
		read("diff", target).catch(async (error) => {
			if (detailsOf(error).code !== "limit") throw error;
			return { patch: "", changes: (await read("status", target)).changes };
		});
	/** @param {Api.Diff} a @param {Api.Diff} b */
	const same = (a, b) => a.patch === b.patch && JSON.stringify(a.changes) === JSON.stringify(b.changes);
	/** After the user's own action, the next load takes whatever there is. */
	const renew = () => {
		renewing = true;
	};

	return {
		renew,
		changes: () => shown?.diff.changes ?? [],

		/** @param {Api.Status} status */
		async load(status) {
			const replace = renewing || !shown?.diff.changes.length || !status.changes.length;
			if (!replace && shown && (outdated || shown.diff.patch.length > WATCHED_MAX)) return;
			renewing = false;
			const diff = status.changes.length ? await fetchDiff() : { patch: "", changes: [] };
			outdated = shown !== null && !replace && !same(diff, shown.diff);
			if (replace) shown = { diff, view: diffViewer(diff, options) };
		},

		async insistUnchanged() {
			outdated ||= !shown || !same(await fetchDiff(), shown.diff);
			if (outdated)
				throw new Failure({
					code: "cancelled",
					message: "nothing was done: the changes are no longer those on this page",
					hint: "show the latest, read them, and try again",
				});
		},

		view: () => [
			outdated &&
				notice("info",
					"There are newer changes than those below",
					h("div.actions",
						action("Show the latest", async () => renew()),
					),
				),
			shown && shown.diff.changes.length > 0 && shown.view(),
		],
	};
}

// The diff that the user is reading. It never changes under them, and an action is held to it.
import { Failure, detailsOf, read } from "../core/api.js";
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { action } from "./actions.js";
import { notice, path } from "./basics.js";
import { diffViewer, hostRunsNotice } from "./diff.js";

/** A larger patch is compared only at an action, and not at each refresh. */
const WATCHED_MAX = 1 << 20;
const NAMED_MAX = 3;

/** @typedef {Api.Result<"diff">} Diff */

/** @param {Api.Params} target for `diff` and `status` @param {Parameters<typeof diffViewer>[1]} [options] */
export function reviewedDiff(target, options) {
	/** @type {{diff: Diff, viewer: ReturnType<typeof diffViewer>} | null} */
	let shown = null;
	let outdated = false;
	let renewing = false;
	/** Changes have been shown. Even if they go away, others take their place only when the user asks. */
	let settled = false;

	/** @returns {Promise<Diff>} */
	const fetchDiff = () =>
		read("diff", target).catch(async (error) => {
			if (detailsOf(error).code !== "limit") throw error;
			return { patch: "", changes: (await read("status", target)).changes };
		});
	/** @param {Diff} diff */
	const gist = ({ patch, changes, warnings }) => (changes.length ? JSON.stringify([changes, warnings]) + patch : "");

	async function insistUnchanged() {
		outdated ||= !shown || gist(await fetchDiff()) !== gist(shown.diff);
		if (outdated)
			throw new Failure({
				code: "cancelled",
				message: "nothing was done: the changes are no longer those on this page",
				hint: "show the latest, read them, and try again",
			});
	}

	/** After the user's own action, the next load takes whatever there is. */
	const renew = () => {
		renewing = true;
	};

	return {
		renew,
		changes: () => shown?.diff.changes ?? [],

		/** @param {Api.Status} status */
		async load(status) {
			settled &&= !renewing;
			renewing = false;
			const replace = !settled || !status.changes.length;
			if (!replace && shown && (outdated || shown.diff.patch.length > WATCHED_MAX)) return;
			const diff = status.changes.length ? await fetchDiff() : { patch: "", changes: [] };
			outdated = shown !== null && !replace && gist(diff) !== gist(shown.diff);
			if (replace) shown = { diff, viewer: diffViewer(diff, options) };
			settled ||= diff.changes.length > 0;
		},

		/**
		 * The supervisor compares the digest again, at a moment when nothing can change.
		 * @returns {Promise<Api.Params>} what holds a publish or an apply to this diff
		 */
		async pledge() {
			await insistUnchanged();
			return { reviewed: shown?.diff.sha256 ?? null };
		},

		/** @param {(change: Api.Change) => boolean} isChosen @returns {Child} what to know before saying yes */
		cautions(isChosen = () => true) {
			const unseen = shown?.viewer.unseen().filter(isChosen) ?? [];
			return [
				hostRunsNotice(shown?.diff.changes.filter(isChosen) ?? []),
				unseen.length > 0 &&
					h("p.blocker",
						"Not shown in full: ",
						unseen.slice(0, NAMED_MAX).map((change, i) => [i > 0 && ", ", path(change.path)]),
						unseen.length > NAMED_MAX && ` and ${unseen.length - NAMED_MAX} more`,
					),
				shown?.diff.warnings?.map((warning) => h("p.blocker", sentence(warning))),
			];
		},

		view: () => [
			outdated &&
				notice("info",
					"There are newer changes than this page shows",
					h("div.actions",
						action("Show the latest", async () => renew()),
					),
				),
			shown?.diff.changes.length
				? [
						hostRunsNotice(shown.diff.changes),
						shown.diff.warnings?.map((warning) => notice("warn", sentence(warning))),
						shown.viewer.view(),
					]
				: null,
		],
	};
}

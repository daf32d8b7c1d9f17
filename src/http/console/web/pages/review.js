// A session's changes, and the way from there to head: publish, and what to do when that is refused.
import { detailsOf, read } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, words } from "../core/format.js";
import { links } from "../core/links.js";
import { checkoutOf } from "../core/sandboxes.js";
import { action, perform } from "../parts/actions.js";
import { empty, notice, path, section } from "../parts/basics.js";
import { conflictList } from "../parts/conflicts.js";
import { ask, checkbox, confirmed, field } from "../parts/dialog.js";
import { withoutParents } from "../parts/diff.js";
import { bullets, failureNotice } from "../parts/failure.js";
import { reviewedDiff } from "../parts/reviewed.js";
import {
	closedNotice,
	discardButton,
	headCollisions,
	overlapList,
	overlapText,
	requireSession,
	sessionHeader,
} from "../parts/session.js";
import { toast } from "../parts/toasts.js";

/** @type {Record<string, {flag: string, warning: string} | undefined>} The guards that the user may overrule. */
const GUARDS = {
	would_revert: {
		flag: "allow_revert",
		warning: "Someone's uncommitted work at these paths goes back to git's version in head.",
	},
	branch_changed: { flag: "any_branch", warning: "Work that began on one git branch is merged into another." },
};

/** @param {string} sandbox @param {string} name */
export function reviewPage(sandbox, name) {
	const target = { sandbox_id: sandbox, session: name };
	/** @type {Set<string>} */
	const leftOut = new Set();
	const diff = reviewedDiff(target, { leftOut });
	/** @type {{failure: Api.Failure, options: Api.Params} | null} */
	let refusal = null;
	let message = "";

	const allPaths = () => withoutParents(diff.changes()).map((change) => change.path);
	const chosenPaths = () => allPaths().filter((file) => !leftOut.has(file));

	/** @param {Api.Params} options */
	async function publish(options) {
		const pledge = await diff.pledge();
		refusal = null;
		const result = await perform("publish", { ...target, ...options, ...pledge }).catch((error) => {
			refusal = { failure: detailsOf(error), options };
		});
		if (!result) return undefined;
		diff.renew();
		leftOut.clear();
		message = "";
		if (result.apply_error) toast(`Not applied: ${result.apply_error.message}`, "warn", result.apply_error.hint);
		if (result.closed)
			location.hash =
				result.applied || !checkoutOf(sandbox)
					? links.revision(sandbox, result.revision)
					: links.apply(sandbox);
		return `Published ${name} as revision ${result.revision}${result.applied ? ", and applied it" : ""}`;
	}

	async function askToPublish() {
		const paths = chosenPaths();
		const partial = paths.length < allPaths().length;
		if (paths.length === 0) return toast("include at least one file", "warn");
		const answer = await ask({
			title: partial ? `Publish ${count(paths.length, "file")} of ${name}` : `Publish ${name}`,
			confirm: "Publish",
			body: [
				h("p.muted",
					partial
						? "The other changes stay in the session."
						: "Its changes are merged into head, all or nothing.",
				),
				diff.cautions((change) => !leftOut.has(change.path)),
				field("Message",
					h("input", {
						name: "message",
						placeholder: "For the history; optional",
						initial: { value: message },
					}),
				),
				!partial && checkbox("Keep the session open, and its commands running", { name: "keep" }),
				checkoutOf(sandbox) &&
					checkbox("Then apply it, and all other work that waits", { name: "apply" }),
			],
		});
		if (!answer) return undefined;
		message = answer.message;
		return publish({
			message: message || null,
			keep: Boolean(answer.keep),
			apply: Boolean(answer.apply),
			paths: partial ? paths : null,
		});
	}

	/** @param {Api.Params} options */
	async function update(options) {
		const result = await perform("update", { ...target, ...options });
		refusal = null;
		diff.renew();
		return result;
	}

	const updateButton = () =>
		action(
			"Update from head",
			async () => ((await update({})).conflicts?.length ? undefined : "Head is merged into the session"),
			{ class: "primary" },
		);

	const abortButton = () =>
		action("Take the update back…", async () => {
			if (
				await confirmed(
					"Take the update back?",
					"The files that it wrote become as they were. Later edits to them are saved.",
					"Take it back",
				)
			)
				await update({ abort: true });
		});

	/** @param {NonNullable<typeof refusal>} refused @param {boolean} marked an update has left conflicts */
	function refusalNotice({ failure, options }, marked) {
		const guard = GUARDS[failure.code];
		const wayOut = guard
			? action("Publish anyway…", async () =>
					(await confirmed("Publish anyway?", guard.warning, "Publish anyway"))
						? publish({ ...options, [guard.flag]: true })
						: undefined,
				)
			: failure.conflicts && !marked && updateButton();
		return failureNotice(
			failure.code === "unavailable" ? "The publish got no answer" : "The publish was refused",
			failure,
			wayOut,
		);
	}

	/** @param {Api.Status} status */
	function obstacles({ conflicts, overlaps }) {
		const collisions = headCollisions(overlaps);
		return [
			refusal && refusalNotice(refusal, conflicts.length > 0),
			conflicts.length > 0 &&
				notice("warn",
					`${count(conflicts.length, "conflict")} to settle before it can be published`,
					h("p",
						"Take a side, or have the marked lines mended in the session, as with ",
						h("code", `ephrun mergetool ${name}`),
						".",
					),
					conflictList(conflicts, "session", (take, file) => update({ take, paths: [file] })),
					h("div.actions", abortButton()),
				),
			!refusal &&
				conflicts.length === 0 &&
				collisions.length > 0 &&
				notice("warn",
					"This collides with head",
					bullets(collisions.map((overlap) => overlapText(sandbox, overlap))),
					h("div.actions", updateButton()),
				),
		];
	}

	async function load() {
		const session = await requireSession(sandbox, name);
		if (session.state === "closed" || session.unreachable) return { session, status: null };
		const status = await read("status", target);
		await diff.load(status);
		return { session, status };
	}

	/** @type {Page<Awaited<ReturnType<typeof load>>>} */
	const page = {
		title: `Changes of ${name}`,
		load,
		view: ({ session, status }) => [
			sessionHeader(session, "changes", [
				discardButton(session),
				status &&
					allPaths().length > 0 &&
					action(
						chosenPaths().length < allPaths().length
							? `Publish ${chosenPaths().length} of ${allPaths().length}…`
							: "Publish…",
						askToPublish,
						{ class: "primary", "aria-keyshortcuts": "p" },
					),
			]),
			!status
				? session.state === "closed" && closedNotice(session)
				: [
						obstacles(status),
						status.changes.length === 0 &&
							empty("diff", "No changes", "This session has nothing to publish."),
						diff.view(),
						status.overlaps?.length ? section("Overlaps", overlapList(sandbox, status.overlaps)) : null,
						status.skipped.length > 0 &&
							section("Not published",
								bullets(
									status.skipped.map((entry) => [
										path(entry.path),
										h("span.muted", ` ${words(entry.reason)}`),
									]),
								),
							),
					],
		],
	};
	return page;
}

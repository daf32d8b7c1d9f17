// What the pages about sessions share.
import { Failure } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, size } from "../core/format.js";
import { links } from "../core/links.js";
import { checkoutOf, sandboxName } from "../core/sandboxes.js";
import { findSession } from "../core/survey.js";
import { action, perform } from "./actions.js";
import { badge, facts, hint, link, notice, pageHeader, path, stateBadge, time } from "./basics.js";
import { confirmed } from "./dialog.js";

/** @typedef {import("../core/survey.js").Placed} Placed */

/** @param {Placed} session */
export const targetOf = (session) => ({ sandbox_id: session.sandbox, session: session.name });

/** Of one whose node is away, `state` is only what was last heard. @param {Api.Session} session */
export const stateOf = ({ state, unreachable }) => (unreachable ? "unreachable" : state);

/** @param {Api.Overlap[] | undefined} overlaps */
export const headCollisions = (overlaps) =>
	overlaps?.filter((overlap) => overlap.collides && overlap.with === "head") ?? [];

/** @param {string} sandbox @param {string} name */
export async function requireSession(sandbox, name) {
	const session = await findSession(sandbox, name);
	if (!session) throw new Failure({ code: "not_found", message: `there is no session ${name}, open or closed` });
	return session;
}

/** @param {Placed} session @param {Props} [props] */
export const restoreButton = (session, props) =>
	action(
		"Restore",
		async () => {
			await perform("restore", targetOf(session));
			return `Restored ${session.name}`;
		},
		props,
	);

/** @param {Placed} session */
export const discardButton = ({ sandbox, name, changes }) =>
	action(
		"Discard…",
		async () => {
			const text =
				`Its commands end${changes ? `, and its ${count(changes, "change")} will not be published` : ""}. ` +
				"You can restore it for as long as closed sessions are kept.";
			if (await confirmed(`Discard ${name}?`, text, "Discard"))
				await perform("discard", { sandbox_id: sandbox, sessions: [name] });
		},
		{ class: "danger", "aria-keyshortcuts": "d" },
	);

/** @param {Placed} session @param {"activity" | "changes"} tab @param {Child} actions */
export function sessionHeader(session, tab, actions) {
	const { sandbox, name } = session;
	const isOpen = session.state !== "closed";
	/** @param {string} id @param {string} href @param {Child} label @param {string} key */
	const tabLink = (id, href, label, key) =>
		h("a", { href, "aria-current": id === tab && "page", "aria-keyshortcuts": key }, label);

	return [
		pageHeader(name, {
			above: [link(links.sessions, "Sessions"), " / ", sandboxName(sandbox)],
			beside: [
				stateBadge(stateOf(session)),
				session.publishing && badge(`publish: ${session.publishing}`, "info"),
			],
			below: facts(
				["Started ", time(session.created_ms)],
				link(links.revision(sandbox, session.base_revision), `Based on revision ${session.base_revision}`),
				`${size(session.disk_bytes)} written`,
				session.node && `On the node ${session.node}`,
				session.isolation === "strict" && "Strict isolation",
				session.isolation === "microvm" && "In a microVM",
			),
			actions: isOpen && actions,
		}),
		isOpen &&
			h("nav.tabs", { "aria-label": "Session" },
				tabLink("activity", links.session(sandbox, name), "Activity", "1"),
				tabLink(
					"changes",
					links.review(sandbox, name),
					["Changes", session.changes ? badge(String(session.changes)) : null],
					"2",
				),
			),
		session.unreachable &&
			notice("bad",
				`The node ${session.node} does not answer`,
				h("p", "The session's files and commands are there. This page shows what was last known of it."),
				hint(`if the node is gone for good, run 'ephrun node recover ${session.node} --force'`),
			),
	];
}

/** @param {Placed} session */
export function closedNotice(session) {
	const published = session.closed_as === "published";
	return notice(
		published ? "good" : "plain",
		`This session was ${session.closed_as ?? "closed"}`,
		h("p",
			published && "Its work is in head. ",
			session.expires_ms
				? ["It can be restored, with all its files, until it expires ", time(session.expires_ms), "."]
				: null,
		),
		h("div.actions",
			published &&
				checkoutOf(session.sandbox) &&
				h("a.button.primary", { href: links.apply(session.sandbox) }, "See what waits to be applied"),
			restoreButton(session),
		),
	);
}

/** @param {string} sandbox @param {Api.Overlap} overlap */
export const overlapText = (sandbox, overlap) => [
	path(overlap.path),
	" was also changed by ",
	overlap.with === "head"
		? link(
				links.revision(sandbox, overlap.revision ?? 1),
				`${overlap.session ?? "the checkout"}, in revision ${overlap.revision}`,
			)
		: link(links.review(sandbox, overlap.session ?? ""), overlap.session),
];

/** @param {string} sandbox @param {Api.Overlap[]} overlaps */
export const overlapList = (sandbox, overlaps) =>
	h("ul.card.rows",
		overlaps.map((overlap) =>
			h("li",
				h("p.grow", overlapText(sandbox, overlap)),
				overlap.collides ? badge("collides", "bad") : badge("merges cleanly"),
			),
		),
	);

// The links that lead to a session's servers: the user's own, and those that are public.
import { h } from "../core/dom.js";
import { action, perform } from "./actions.js";
import { badge, facts, section, time } from "./basics.js";
import { confirmed } from "./dialog.js";
import { icon } from "./icons.js";
import { targetOf } from "./session.js";

/** @typedef {import("../core/survey.js").Placed} Placed */

/**
 * The page there is the session's code, so it gets no hold on this one.
 * @param {string} url @param {string} label
 */
const outwardLink = (url, label) =>
	h("a.preview", { href: url, target: "_blank", rel: "noopener noreferrer", title: url }, label, icon("external"));

/** @param {Placed} session @param {Api.Port} port */
export function previewLink(session, { port, url }) {
	if (url) return outwardLink(url, `Open :${port}`);
	return action(
		`Link :${port}`,
		async () => {
			await perform("port", { ...targetOf(session), port });
			return `Port ${port} of ${session.name} now has a link`;
		},
		{ class: "small", title: "Make a link that reaches this port from your machine" },
	);
}

/** @param {Placed} session @param {number} port */
const shareButton = (session, port) =>
	action(
		"Share…",
		async () => {
			const text = "Whoever has the URL can use this server, with no login, until it expires or you revoke it.";
			if (await confirmed(`Give port ${port} a public URL?`, text, "Make it public"))
				await perform("share.create", { ...targetOf(session), port });
		},
		{ class: "small" },
	);

/** @param {Api.Share} share */
const shareRow = ({ id, url, port, state, encrypted, guessable, expires_ms: expiresMs }) =>
	h("li", { key: id },
		h("div.grow",
			h("p.title-line",
				outwardLink(url, `Port ${port}`),
				badge("public", "warn"),
				!encrypted && badge("not encrypted", "bad"),
			),
			facts(
				url,
				guessable && "Its name can be guessed",
				state !== "open" && state,
				expiresMs ? ["Expires ", time(expiresMs)] : null,
			),
		),
		action(
			"Revoke…",
			async () => {
				if (await confirmed("Revoke this URL?", "It stops working, and its connections are cut.", "Revoke"))
					await perform("share.rm", { shares: [id] });
			},
			{ class: "small danger" },
		),
	);

/** @param {Placed} session @param {Api.Results["share.ls"] | null} sharing */
export function previewSection(session, sharing) {
	const { ports = [] } = session;
	const shares =
		sharing?.shares.filter((share) => share.sandbox_id === session.sandbox && share.session === session.name) ?? [];

	return (
		ports.length + shares.length > 0 &&
		section("Previews",
			h("ul.card.rows",
				ports.map((port) =>
					h("li", { key: port.port },
						h("div.grow",
							h("p.name", `Port ${port.port}`),
							facts(port.url, port.addresses.length === 0 && "No server listens now"),
						),
						previewLink(session, port),
						sharing?.domain &&
							!shares.some((share) => share.port === port.port) &&
							shareButton(session, port.port),
					),
				),
				shares.map(shareRow),
			),
		)
	);
}

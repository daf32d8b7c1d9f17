// What every open session was refused, and what it is allowed.
import { h } from "../core/dom.js";
import { links } from "../core/links.js";
import { sandboxName } from "../core/sandboxes.js";
import { acrossSandboxes, sessionsOf, withBlocked } from "../core/survey.js";
import { empty, facts, link, pageHeader } from "../parts/basics.js";
import { troubleNotices } from "../parts/failure.js";
import { REACH, connectionList } from "../parts/network.js";

const load = () => acrossSandboxes((sandbox) => sessionsOf(sandbox).then(withBlocked));

/** @returns {Page<Awaited<ReturnType<typeof load>>>} */
export const networkPage = () => ({
	title: "Network",
	load,
	view: ({ items, troubles }) => [
		pageHeader("Network", { below: facts("A rule holds at once, for that session alone.") }),
		troubleNotices(troubles),
		troubles.length === 0 &&
			items.every(({ blocked }) => blocked.length === 0) &&
			empty(
				"network",
				"No connection is blocked",
				"When a session tries a host that it may not reach, you can allow it here.",
			),
		items
			.filter(({ blocked, allow }) => blocked.length || allow?.length)
			.map((session) =>
				h("section", { key: `${session.sandbox} ${session.name}`, "aria-label": session.name },
					h("div.section-title",
						h("h2", link(links.session(session.sandbox, session.name), session.name)),
						facts(sandboxName(session.sandbox), REACH[session.network ?? "deny"]),
					),
					connectionList(session),
				),
			),
	],
});

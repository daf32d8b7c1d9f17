// A session's blocked connections and its rules.
import { h } from "../core/dom.js";
import { action, perform } from "./actions.js";
import { facts, time } from "./basics.js";
import { ask, confirmed } from "./dialog.js";
import { targetOf } from "./session.js";

/** @typedef {import("../core/survey.js").Placed} Placed */

/** @param {Placed} session @param {string} rule */
export const allowButton = (session, rule, size = "small") =>
	action(
		"Allow…",
		async () => {
			// The session chooses the hosts and when they appear, so another may have come under the pointer.
			const body = h("p", "It can then send anything that it can read to ", h("code.name", rule), ".");
			if (!(await ask({ title: `Let ${session.name} reach this host?`, body, confirm: "Allow" })))
				return undefined;
			await perform("allow", { ...targetOf(session), rules: [rule] });
			return `Allowed ${rule} for ${session.name}`;
		},
		{ class: size, "aria-label": `Allow ${rule} for ${session.name}`, "data-item": true },
	);

/** @param {Placed} session @param {string} rule */
const removeButton = (session, rule) =>
	action(
		"Remove…",
		async () => {
			if (
				await confirmed(
					`Remove the rule ${rule}?`,
					`Connections of ${session.name} that only it allows are cut.`,
					"Remove",
				)
			)
				await perform("allow", { ...targetOf(session), rules: [rule], remove: true });
		},
		{ class: "small", "aria-label": `Remove ${rule} from ${session.name}` },
	);

/** @type {Record<string, string>} */
export const REACH = {
	deny: "No network",
	restricted: "Only the hosts that are allowed",
	open: "All public addresses",
	host: "All that your machine can reach",
};

/** @param {Placed & {blocked: Api.Blocked[]}} session */
export const connectionList = (session) =>
	h("ul.card.rows",
		session.blocked.map(({ host, port, message, rule, time_ms: timeMs }) =>
			h("li", { key: `${host}:${port}` },
				h("span.dot.bad"),
				h("div.grow",
					h("code.name", rule ?? host),
					facts(`Blocked: ${message.replace(`${rule}: `, "")}`, time(timeMs)),
				),
				rule && allowButton(session, rule),
			),
		),
		session.allow?.map((rule) =>
			h("li", { key: rule },
				h("span.dot.good"),
				h("div.grow", h("code.name", rule), facts("Allowed")),
				removeButton(session, rule),
			),
		),
		!session.blocked.length && !session.allow?.length && h("li.muted", "Nothing was blocked."),
	);

// A project's conversation, and the form that posts to it.
import { read } from "../core/api.js";
import { h } from "../core/dom.js";
import { capitalized } from "../core/format.js";
import { links } from "../core/links.js";
import { perform, replyForm } from "../parts/actions.js";
import { link, section, time } from "../parts/basics.js";

const DELIVERIES_MAX = 100;
const READS_A_LOAD = 20;
/** @type {Record<string, string>} */
const SENDERS = { user: "You", ephrun: "ephrun" };

/** @param {Api.Delivery} delivery */
const deliveryView = ({ id, from, mission_id: mission, text, time_ms: timeMs }) =>
	h("li.said", { key: id, class: from === "user" && "user" },
		h("p.label",
			mission ? link(links.mission(mission), `Mission ${mission}`) : (SENDERS[from] ?? capitalized(from)),
			" · ",
			time(timeMs),
		),
		h("p.prose", text),
	);

/** @param {string} slug */
export function conversationFollower(slug) {
	/** @type {Api.Delivery[]} */
	let deliveries = [];
	/** @type {number | undefined} */
	let after;

	return {
		async load() {
			for (let reads = 0, more = true; more && reads < READS_A_LOAD; reads++) {
				const page = await read("project.log", {
					slug,
					...(after === undefined ? { last_n: DELIVERIES_MAX } : { after }),
				});
				deliveries = [...deliveries, ...page.deliveries].slice(-DELIVERIES_MAX);
				({ cursor: after, more } = page);
			}
		},

		/** @param {{state: string} | undefined} controller */
		view: (controller) =>
			section("Conversation",
				h("div.card.conversation.short",
					h("div.transcript", { role: "region", "aria-label": "Messages", tabindex: 0, "data-follow": true },
						deliveries.length === 0 && h("p.muted", "Results of missions and reports will come here."),
						deliveries[0]?.id > 1 &&
							h("p.muted", "For earlier ones: ", h("code", `ephrun project log ${slug} --after 0`)),
						h("ol", deliveries.map(deliveryView)),
					),
					replyForm(
						{
							label: `Message to ${slug}`,
							placeholder: controller ? "A message for the controller" : "A note for the record",
							button: "Send",
						},
						async (text) => {
							await perform("project.say", { slug, text });
							return "Sent";
						},
					),
				),
				h("span.muted", controller ? `Its controller is ${controller.state}` : "No controller reads it yet"),
			),
	};
}

// A project's grant, and the form that changes it.
import { h } from "../core/dom.js";
import { compact, money } from "../core/format.js";
import { action, perform } from "../parts/actions.js";
import { meter, properties, section } from "../parts/basics.js";
import { ask, field } from "../parts/dialog.js";

/** @type {Record<string, string>} */
const AUTHORITY = { "review-first": "You review each mission's work", full: "Missions publish by themselves" };

/** @param {number} spent @param {number} budget @param {(amount: number) => string} format */
function spentOf(spent, budget, format) {
	const text = budget ? `${format(spent)} of ${format(budget)}` : `${format(spent)}, with no limit`;
	return [text, budget > 0 && meter(spent, budget, text)];
}

/** @param {Api.Project} project */
async function edit({ slug, grant }) {
	/** @param {string} label @param {string} name @param {number} value */
	const amount = (label, name, value, step = "1") =>
		field(
			label,
			h("input", {
				type: "number",
				name,
				min: 0,
				step,
				placeholder: "No limit",
				initial: { value: value || "" },
			}),
		);
	const answer = await ask({
		title: `The grant of ${slug}`,
		confirm: "Save",
		body: [
			field("Merging",
				h("select", { name: "authority", initial: { value: grant.merge_authority } },
					Object.entries(AUTHORITY).map(([value, label]) => h("option", { value }, label)),
				),
			),
			amount("Missions at once", "parallel", grant.parallel_missions),
			amount("Budget in US dollars", "dollars", grant.budget_usd_millis / 1000, "0.001"),
			amount("Budget in tokens", "tokens", grant.budget_tokens),
			h("p.muted", "A change holds at once, and stops the missions that are past a lower limit."),
		],
	});
	if (!answer) return undefined;
	const wanted = {
		merge_authority: answer.authority,
		parallel_missions: Number(answer.parallel),
		budget_usd_millis: Math.round(Number(answer.dollars) * 1000),
		budget_tokens: Number(answer.tokens),
	};
	// What the user left alone is not sent, lest it undo what someone else has set meanwhile.
	await perform("project.grant", {
		slug,
		...Object.fromEntries(Object.entries(wanted).filter(([name, value]) => value !== Reflect.get(grant, name))),
	});
	return "The grant is saved";
}

/** @param {Api.Project} project */
export function grantSection(project) {
	const { grant, usage } = project;
	return section("Grant",
		properties([
			["Merging", AUTHORITY[grant.merge_authority]],
			["Missions at once", String(grant.parallel_missions || "No limit")],
			["Money", spentOf(usage.cost_usd_micros / 1e6, grant.budget_usd_millis / 1000, money)],
			["Tokens", spentOf(usage.input_tokens + usage.output_tokens, grant.budget_tokens, compact)],
			["Repositories", grant.repositories.join(", ")],
		]),
		action("Edit…", () => edit(project), { class: "small end", "aria-label": "Edit the grant" }),
	);
}

// The sandboxes that the token may see, and the one that the navigation leads to.
import { read } from "./api.js";
import { recall } from "./stored.js";

/** @type {Api.Sandbox[]} */
export let sandboxes = [];

export async function loadSandboxes() {
	({ sandboxes } = await read("sandbox.ls"));
}

/** @returns {Api.Sandbox | undefined} */
export const chosenSandbox = () => sandboxes.find(({ id }) => id === recall("sandbox")) ?? sandboxes[0];

/** @param {string} id */
export const checkoutOf = (id) => sandboxes.find((sandbox) => sandbox.id === id)?.checkout;

/**
 * Its directory's name or its own, with its id if that is not enough.
 * @param {string} id
 */
export function sandboxName(id) {
	const nameOf = (/** @type {Api.Sandbox | undefined} */ sandbox) =>
		sandbox?.checkout?.split("/").pop() ?? sandbox?.name;
	const name = nameOf(sandboxes.find((sandbox) => sandbox.id === id));
	if (!name) return id;
	return sandboxes.filter((sandbox) => nameOf(sandbox) === name).length > 1 ? `${name} (${id})` : name;
}

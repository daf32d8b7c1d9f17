// Takes the token from the URL that `ephrun console` prints.
import { call, isSignedOut } from "./api.js";
import { recall, remember } from "./stored.js";

const SHORTEST_MS = 60_000;

/** @param {string} text a URL, its fragment, or a token alone */
const fieldsOf = (text) =>
	new URLSearchParams(text.includes("#") ? text.slice(text.indexOf("#") + 1) : { token: text });

/**
 * The URL stays in the browser's history. So its token is revoked, for another that ends at the same time.
 * @param {string} token @param {string} id
 */
async function exchange(token, id) {
	const former = (await call("token.ls", {}, { token })).tokens.find((each) => each.id === id);
	if (!former?.expires_ms) return token;
	// The browser's clock need not be the server's.
	const left = Math.min(Math.max(former.expires_ms - Date.now(), SHORTEST_MS), former.expires_ms - former.created_ms);
	const { url } = await call("console", { ttl_ms: left }, { token });
	await call("token.rm", { names: [id] }, { token });
	return fieldsOf(url).get("token") ?? "";
}

/**
 * @param {string} text that URL, its fragment, or a token alone
 * @returns {Promise<boolean>} false if the server refuses the token, which then replaces no other
 */
export async function signIn(text) {
	const fragment = fieldsOf(text.trim());
	const token = fragment.get("token") ?? "";
	const id = fragment.get("id");

	if (!/^[!-~]+$/.test(token) || (await call("sandbox.ls", {}, { token }).then(() => false, isSignedOut)))
		return false;
	remember("token", id ? await exchange(token, id).catch(() => token) : token);
	remember("sandbox", fragment.get("sandbox") ?? recall("sandbox"));
	return true;
}

/** Removes a token from the address bar and the tab's history, and gives the fragment that held it. */
export function takeFragment() {
	const fragment = location.hash;
	if (!new URLSearchParams(fragment.slice(1)).has("token")) return null;
	history.replaceState(null, "", "#/");
	return fragment;
}

// Takes the token from the URL that `ephrun console` prints.
import { call, isSignedOut } from "./api.js";
import { recall, remember } from "./stored.js";

/**
 * @param {string} text that URL, its fragment, or a token alone
 * @returns {Promise<boolean>} false if the server refuses the token, which then replaces no other
 */
export async function signIn(text) {
	const fragment = new URLSearchParams(text.includes("#") ? text.slice(text.indexOf("#") + 1) : { token: text });
	const token = fragment.get("token")?.trim() ?? "";

	if (!/^[!-~]+$/.test(token) || (await call("sandbox.ls", {}, { token }).then(() => false, isSignedOut)))
		return false;
	remember("token", token);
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

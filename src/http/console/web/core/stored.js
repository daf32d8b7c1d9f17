// What the browser keeps for this origin. Where it refuses to, values last as long as the tab.

/** @typedef {"token" | "sandbox" | "theme" | "shortcuts" | "escapes" | "agent"} Key */
const PREFIX = "ephrun.1.";
/** @type {Map<Key, string | null>} */
const unsaved = new Map();

/** @param {Key} key */
export function recall(key) {
	try {
		return unsaved.has(key) ? (unsaved.get(key) ?? null) : localStorage.getItem(PREFIX + key);
	} catch {
		return null;
	}
}

/** @param {Key} key @param {string | null} value */
export function remember(key, value) {
	try {
		if (value === null) localStorage.removeItem(PREFIX + key);
		else localStorage.setItem(PREFIX + key, value);
	} catch {
		unsaved.set(key, value);
	}
}

/** @param {Key} key @param {() => void} listener runs when another tab changes it */
export function watch(key, listener) {
	addEventListener("storage", (event) => {
		if (event.key === null || event.key === PREFIX + key) listener();
	});
}

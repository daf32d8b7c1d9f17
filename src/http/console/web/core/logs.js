// Keeps each element with data-follow at its end as it grows, unless the user is reading it.

/** @type {WeakMap<Element, string>} The size of each that was last seen at its end. */
const followedAt = new WeakMap();

const logs = () => [...document.querySelectorAll("[data-follow]")];
/** @param {Element} log */
const sizeOf = (log) => `${log.clientWidth} ${log.clientHeight}`;

/** @param {Element} log */
function isBeingRead(log) {
	const selection = getSelection();
	// A window that changes its size also moves the end out of view.
	const resized = followedAt.has(log) && followedAt.get(log) !== sizeOf(log);
	return (
		(!resized && log.scrollHeight - log.scrollTop - log.clientHeight > 8) ||
		(selection !== null && !selection.isCollapsed && log.contains(selection.anchorNode))
	);
}

export const userIsReading = () => logs().some(isBeingRead);

/** @param {() => void} change of the document */
export function keepingLogs(change) {
	const beingRead = logs().filter(isBeingRead);
	change();
	for (const log of logs()) {
		if (beingRead.includes(log)) {
			followedAt.delete(log);
		} else {
			log.scrollTop = log.scrollHeight;
			followedAt.set(log, sizeOf(log));
		}
	}
}

// Keeps the open page's data fresh: one load at a time, none in a hidden tab, and a rest after each.

const EVERY_MS = 10_000;
const AFTER_FAILURE_MS = 3000;
const REST_MS = 400;

export const live = {
	/** @type {Page<any> | null} */
	page: null,
	/** @type {any} What it last loaded. A failure leaves that on show. */
	data: undefined,
	/** @type {unknown} */
	error: null,
	/** @type {StreamState | null} */
	stream: null,
	/** Set by main.js. */
	draw: () => {},
};

let timer = 0;
let dueAt = Infinity;
let restUntil = 0;
/** @type {Promise<void> | null} */
let loading = null;
let stale = false;

export const redraw = () => live.draw();

/** @param {number} delayMs */
function schedule(delayMs) {
	const at = Math.max(performance.now() + delayMs, restUntil);
	if (at >= dueAt) return;
	clearTimeout(timer);
	dueAt = at;
	timer = setTimeout(() => {
		dueAt = Infinity;
		if (!document.hidden) refresh();
	}, at - performance.now());
}

/** @param {Page<any>} page */
async function load(page) {
	const began = performance.now();
	stale = false;
	const outcome = await page.load().then(
		(data) => ({ data, error: null }),
		(error) => ({ error }),
	);
	if (page !== live.page) return;
	Object.assign(live, outcome);
	loading = null;
	// However slow the loads and however many the events, the supervisor spends most of its time on other things.
	restUntil = performance.now() + Math.max(REST_MS, 2 * (performance.now() - began));
	clearTimeout(timer);
	dueAt = Infinity;
	schedule(stale ? 0 : live.error ? AFTER_FAILURE_MS : (page.everyMs?.(live.data) ?? EVERY_MS));
	redraw();
}

/** Resolves once the page shows a state from after this call. */
export async function refresh() {
	await loading;
	if (live.page) await (loading ??= load(live.page));
}

export function refreshSoon() {
	stale = true;
	if (!loading) schedule(50);
}

/** @param {Page<any> | null} page */
export function open(page) {
	Object.assign(live, { page, data: undefined, error: null });
	loading = null;
	redraw();
	return refresh();
}

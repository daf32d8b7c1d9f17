// Tells when something has happened. All tabs share one connection: the one with the lock reads, and tells the others.
import { recall } from "./stored.js";

const NAME = "ephrun.1.events";
const RETRY_MS = [250, 1000, 2000, 5000];
/** Several of the server's heartbeats. A connection can die without a word, as when a laptop sleeps. */
const SILENCE_MS = 75_000;

/** @typedef {(state: StreamState) => void} Listener */

/**
 * Only that an event came matters, since a page then loads all that it shows. So none can be missed.
 * @param {Listener} tell @param {AbortSignal} signal
 * @returns {Promise<StreamState>} the state afterwards
 */
async function listen(tell, signal) {
	const silence = new AbortController();
	const response = await fetch("api/events", {
		headers: { Authorization: `Bearer ${recall("token")}`, Accept: "text/event-stream" },
		signal: AbortSignal.any([signal, silence.signal]),
	});
	if (!response.ok || !response.body) {
		await response.body?.cancel();
		return response.status < 500 ? "polling" : "offline";
	}
	tell("live");
	const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
	for (let unfinished = ""; ;) {
		const timer = setTimeout(() => silence.abort(), SILENCE_MS);
		const { value, done } = await reader.read().finally(() => clearTimeout(timer));
		if (done) return "offline";
		const lines = (unfinished + value).split("\n");
		unfinished = lines.pop() ?? "";
		if (lines.some((line) => line.startsWith("data:"))) tell("live");
	}
}

/** @param {Listener} tell @param {AbortSignal} signal */
async function lead(tell, signal) {
	for (let failures = 0; !signal.aborted; failures++) {
		const began = Date.now();
		const state = await listen(tell, signal).catch(() => /** @type {const} */ ("offline"));
		if (signal.aborted) return;
		tell(state);
		if (Date.now() - began > 5000) failures = 0;
		const pause = state === "polling" ? 60_000 : RETRY_MS[Math.min(failures, RETRY_MS.length - 1)];
		await new Promise((resolve) => {
			setTimeout(resolve, pause);
			signal.onabort = resolve;
		});
	}
}

/**
 * @param {Listener} listener runs at each event, and whenever the state changes
 * @param {AbortSignal} signal ends it
 */
export function followEvents(listener, signal) {
	const channel = new BroadcastChannel(NAME);
	/** @type {StreamState | null} Known to the leader alone. */
	let known = null;
	/** @type {Listener} */
	const tell = (state) => {
		known = state;
		channel.postMessage(state);
		listener(state);
	};

	channel.onmessage = ({ data }) => {
		if (data !== "joined") listener(data);
		else if (known) channel.postMessage(known);
	};
	channel.postMessage("joined");
	signal.addEventListener("abort", () => channel.close());
	// There are no locks on an origin that is neither loopback nor HTTPS.
	if (navigator.locks) navigator.locks.request(NAME, { signal }, () => lead(tell, signal)).catch(() => {});
	else lead(tell, signal);
}
